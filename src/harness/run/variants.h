/* Tells apart the kernels that cases launch, to compile or run each just once. */
#ifndef TILEGYM_HARNESS_RUN_VARIANTS_H
#define TILEGYM_HARNESS_RUN_VARIANTS_H

#include "harness/run/trial.h"

/* Starts as {0}. */
typedef struct tgh_seen {
    size_t count;
    uint64_t hash[1024];
} tgh_seen;

/* Whether this is the first time that the name is seen. */
bool tgh_is_new(tgh_seen *seen, const char *name);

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
