/* One case on one backend, in this process. */
#ifndef TILEGYM_HARNESS_RUN_TRIAL_H
#define TILEGYM_HARNESS_RUN_TRIAL_H

#include "harness/cases/plans.h"
#include "measure/bounds.h"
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
    const char *on_cpu; /* runs a GPU backend's plan for this architecture on the CPU; may be NULL */
    tgi_shares *shares; /* raised to what the results take of their bounds; may be NULL */
} tgh_trial;

/* Runs the plan three times on the same memory: on NaNs, so that nothing right is left over; on the data, to
 * be verified; and again, on a GPU from a captured graph, for the same bits. */
tgh_outcome tgh_try(const tgh_trial *trial);

/* Where a backend's tensors live. A GPU backend gets TG_HOST if no GPU is to be used. */
tg_device tgh_device_for(const tg_impl *impl);
static inline tg_device tgh_device_of(const tgh_trial *trial) {
    return trial->on_cpu ? TG_HOST : tgh_device_for(trial->impl);
}
/* The backends that promise to take every valid call. */
bool tgh_takes_all(const tg_impl *impl, const tg_target *target);

/* For a signal handler: names the operand of the running trial that a faulting address belongs to. */
void tgh_locate_fault(const void *address, char *text, size_t size);

#endif
