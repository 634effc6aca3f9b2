/* One case on one backend, in this process. */
#ifndef TILEGYM_HARNESS_RUN_TRIAL_H
#define TILEGYM_HARNESS_RUN_TRIAL_H

#include "harness/cases/case.h"
#include <tilegym/expect.h>

/* Unless a case has passed, tg_last_error() says why. */
typedef enum tgh_outcome {
    TGH_PASSED,
    TGH_FAILED,
    TGH_DECLINED, /* the backend takes this problem on no machine, and need not */
    TGH_SKIPPED,  /* this machine lacks the GPU, a tool or the memory */
    TGH_OUTCOMES,
} tgh_outcome;

typedef struct tgh_trial {
    const tgh_case *item;
    const tg_impl *impl;
    bool is_watched;               /* by a debugger or a sanitizer: run once, and leave overruns to it */
    const tg_known_answer *answer; /* stands in for the random data and the reference; may be NULL */
} tgh_trial;

/* Runs the plan three times on the same memory: on NaNs, so that nothing right is left over; on the data, to
 * be verified; and again, on a GPU from a captured graph, for the same bits. */
tgh_outcome tgh_try(const tgh_trial *trial);

/* Where a backend's tensors live. A GPU backend gets TG_HOST if no GPU is to be used. */
tg_device tgh_device_for(const tg_impl *impl);
static inline bool tgh_runs_on_host(const tg_impl *impl) { return impl->toolchain == TG_TOOLCHAIN_HOST; }
/* The backends that promise to take every valid call. */
bool tgh_takes_all(const tg_impl *impl, const tg_target *target);
/* Passes the status on. If it is the backend's decline, tg_last_error() becomes the bare reason. */
tg_status tgh_keep_only_reason(tg_status status, const char *backend);
/* tg_plan_describe for a case and one backend. After a decline, tg_last_error() is the bare reason. */
tg_status tgh_plan_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan);

/* For a signal handler: names the operand of the running trial that a faulting address belongs to. */
void tgh_locate_fault(const void *address, char *text, size_t size);

#endif
