/* What the tuner keeps: for one key, the configurations that won. */
#ifndef TILEGYM_TUNING_ENTRY_H
#define TILEGYM_TUNING_ENTRY_H

#include "base/sha256.h"
#include "dispatch/plan/plan.h"

typedef struct tgi_tuning_key {
    char gpu[256]; /* as tg_device_name has it; empty for a described GPU, which any name matches */
    int32_t arch, sm_count;
    char backend[64];
    char problem[512];
    char layout[512];                   /* of the operands that are not row-major and aligned */
    char source[TGI_SHA256_DIGITS + 1]; /* a hash of the kernels' files and headers */
} tgi_tuning_key;

typedef struct tgi_tuned {
    tgi_tuning_key key;
    tgi_picks picks;
} tgi_tuned;

/* Starts as {0}. */
typedef struct tgi_tuned_list {
    tgi_tuned *at;
    size_t count, capacity;
} tgi_tuned_list;

/* All but the source, which takes a millisecond and the plan's steps. */
void tgi_tuning_key_of(const tg_plan *plan, const char *backend, tgi_tuning_key *key);
tg_status tgi_hash_sources(const tg_plan *plan, tgi_tuning_key *key);

bool tgi_same_picks(const tgi_picks *first, const tgi_picks *second);

/* The last entry of that key, or NULL. A key with no source matches every source. */
tgi_tuned *tgi_tuned_find(const tgi_tuned_list *list, const tgi_tuning_key *key);
tg_status tgi_tuned_append(tgi_tuned_list *list, const tgi_tuned *entry);
/* Replaces the entry of its key, if there is one. */
tg_status tgi_tuned_put(tgi_tuned_list *list, const tgi_tuned *entry);
void tgi_tuned_free(tgi_tuned_list *list);

#endif
