/* Lays out a launch's shared memory, and its jobs, from what its kernel needs. */
#ifndef TILEGYM_BACKENDS_CUDA_RINGS_H
#define TILEGYM_BACKENDS_CUDA_RINGS_H

#include "backends/cuda/needs.h"
#include "dispatch/plan/engine.h"

/* The kernel's parameter, which ends with its last view's rings. */
typedef struct tgi_kernel_layout {
    tile_schedule schedule; /* but for its addresses */
    tile_ring rings[TGI_MAX_RINGS];
} tgi_kernel_layout;

typedef struct tgi_arrangement {
    tgi_kernel_layout layout;
    int shared_bytes; /* the dynamic ones */
    bool uses_counters;
} tgi_arrangement;

/* Declines a kernel that needs more shared memory than the target has. */
tg_status tgi_arrange(const tgi_step *step, const tg_target *target, const tgi_needs *needs,
                      tgi_arrangement *made);

#endif
