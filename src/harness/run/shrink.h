#ifndef TILEGYM_HARNESS_RUN_SHRINK_H
#define TILEGYM_HARNESS_RUN_SHRINK_H

#include "harness/cases/format.h"

typedef struct tgh_failure {
    tgh_case item;
    const char *on_cpu; /* as in tgh_trial */
    char why[TGH_LINE_SIZE];
} tgh_failure;

/* Simplifies a failing case for as long as it still fails, in child processes with `seconds` for each try. */
tg_status tgh_shrink(const tg_impl *impl, unsigned seconds, tgh_failure *failure);

#endif
