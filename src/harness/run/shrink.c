#include "harness/run/shrink.h"

#include "harness/cases/random.h"
#include "harness/pool/pool.h"
#include "harness/run/place.h"
#include "harness/run/trial.h"
#include <stdio.h>

enum { MAX_TRIES = 300 };

/* Shared, so that the search goes on where a crash left it. */
typedef struct search {
    tgh_place backend;
    tgh_failure smallest;
    tgh_case candidate;
    int next, fruitless;
} search;

/* The simplification that worked comes next again: halving an extent often works many times. */
static void accept(void *context, size_t job, const char *why) {
    (void)job;
    search *s = context;
    s->smallest.item = s->candidate;
    snprintf(s->smallest.why, sizeof s->smallest.why, "%s", why);
    s->next--;
    s->fruitless = 0;
}

static bool try_next(void *context, size_t job) {
    search *s = context;
    do {
        if (s->fruitless++ >= TGH_SIMPLIFICATIONS)
            return true;
        s->candidate = s->smallest.item;
        s->candidate.op = tg_op_at(s->backend.op);
    } while (!tgh_simplify(&s->candidate, s->next++ % TGH_SIMPLIFICATIONS));
    tgh_trial trial = {
        .item = &s->candidate, .impl = tgh_impl_in(s->backend), .on_cpu = tgh_failed_on_cpu(&s->smallest)};
    if (tgh_try(&trial) == TGH_FAILED)
        accept(s, job, tg_last_error());
    return tg_synchronize(tgh_device_of(&trial), NULL) == TG_OK;
}

tg_status tgh_shrink(const tg_impl *impl, unsigned seconds, tgh_failure *failure) {
    search *s = tgh_share(sizeof *s);
    if (!s)
        return TG_ERR_OUT_OF_MEMORY;
    *s = (search){.backend = tgh_place_of(impl), .smallest = *failure};
    tg_status status = tgh_pool_run(
        &(tgh_pool){MAX_TRIES, 1, seconds, s, try_next, accept, .locate_fault = tgh_locate_fault});
    *failure = s->smallest;
    failure->item.op = tg_op_at(s->backend.op);
    tgh_unshare(s, sizeof *s);
    return status;
}
