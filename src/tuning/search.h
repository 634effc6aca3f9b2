/* Finds a plan's fastest configurations by trial. */
#ifndef TILEGYM_TUNING_SEARCH_H
#define TILEGYM_TUNING_SEARCH_H

#include "dispatch/plan/plan.h"

#include <tilegym/tune.h>

/* `untuned` was made from the request, whose `choices` still hold what it offered and took. */
tg_status tgi_search(const tgi_plan_request *request, const tg_plan *untuned,
                     const tg_tuning_options *options, tgi_picks *fastest);

#endif
