/* Tells apart the kernels that cases launch, to compile or run each just once. */
#ifndef TILEGYM_HARNESS_RUN_VARIANTS_H
#define TILEGYM_HARNESS_RUN_VARIANTS_H

#include "harness/cases/seen.h"
#include "harness/run/trial.h"

/* Whether the case launches, on this machine, a kernel in a configuration that no earlier one did. */
bool tgh_reaches_new_kernel(const tgh_case *item, const tg_impl *impl, tgh_seen *seen);

typedef struct tgh_compilation {
    const tg_impl *impl;
    const char *arch;
    bool every_variant; /* else each kernel as the first case to reach it launches it */
    tgh_seen seen;
    int accepted, compiled; /* cases that the backend took, and kernels */
} tgh_compilation;

/* Plans the case for the described GPU, and compiles what is new. A spill or a serialised wgmma fails. */
tgh_outcome tgh_compile_case(tgh_compilation *compilation, const tgh_case *item);

#endif
