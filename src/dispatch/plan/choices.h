/* What a plan() offered through tg_choose_config, and which of it the tuner wants. */
#ifndef TILEGYM_DISPATCH_PLAN_CHOICES_H
#define TILEGYM_DISPATCH_PLAN_CHOICES_H

#include <tilegym/plan.h>

/* One configuration for each of a plan's choices, in order. */
typedef struct tgi_picks {
    int count;
    tg_config at[TG_MAX_CHOICES];
} tgi_picks;

typedef struct tgi_offer {
    int count;
    tg_config configs[TG_MAX_CONFIGS];
} tgi_offer;

/* Set `wanted`; planning fills in the rest. Where none is wanted, or that is not offered, the first is
 * taken. */
typedef struct tgi_choices {
    tgi_picks wanted, taken;
    tgi_offer offers[TG_MAX_CHOICES];
} tgi_choices;

#endif
