#ifndef TILEGYM_HARNESS_RUN_SHRINK_H
#define TILEGYM_HARNESS_RUN_SHRINK_H

#include "harness/cases/format.h"

enum { TGH_ARCH_SIZE = 16 };

typedef struct tgh_failure {
    tgh_case item;              /* its `op` is an address in the worker that wrote it */
    char on_cpu[TGH_ARCH_SIZE]; /* as in tgh_trial, or empty */
    char why[TGH_LINE_SIZE];
} tgh_failure;

static inline const char *tgh_failed_on_cpu(const tgh_failure *failure) {
    return *failure->on_cpu ? failure->on_cpu : NULL;
}

/* Simplifies a failing case for as long as it still fails, in child processes with `seconds` for each try. */
tg_status tgh_shrink(const tg_impl *impl, unsigned seconds, tgh_failure *failure);

#endif
