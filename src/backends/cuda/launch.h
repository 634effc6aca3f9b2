/* What follows from a recorded launch and its target, before anything is compiled. */
#ifndef TILEGYM_BACKENDS_CUDA_LAUNCH_H
#define TILEGYM_BACKENDS_CUDA_LAUNCH_H

#include "dispatch/plan/engine.h"

enum { TGI_PRODUCER_THREADS = 128, TGI_MAX_BOX_LINES = 256 };

/* Declines what the target cannot run. */
tg_status tgi_check_launch(const tgi_step *step, const tg_target *target);

/* Whether the kernel takes a tgi_kernel_layout. */
bool tgi_has_pipeline(const tgi_step *step);
/* Whether it gets a producer, and stays resident: see <tilegym/tile/cuda/pipeline/jobs.h>. */
bool tgi_is_replayed(const tgi_step *step, const tg_target *target);
/* Whether a view brings a tensor map. */
bool tgi_is_mapped(const tgi_step *step, const tg_target *target, const tg_arg *arg);
/* NULL, or the two walks of that map. */
static inline const tgi_walk *tgi_walks_of(const tgi_step *step, const tg_arg *arg) {
    return arg == step->args && step->sharing.walks[0].stride ? step->sharing.walks : NULL;
}

/* The depth of a loop whose tiles the block's own threads copy. */
static inline int tgi_copied_stages(const tgi_step *step) {
    return step->launch.stages > 2 ? step->launch.stages : 2;
}
/* The thread blocks of a cluster that take different parts of a tile. */
static inline int tgi_peers(const tgi_step *step) {
    return step->sharing.down ? step->sharing.down * step->sharing.across : 1;
}
/* The dynamic shared memory that a kernel in CUDA C++ asks for. A tile kernel's follows from its needs. */
int64_t tgi_own_shared_bytes(const tgi_step *step);

/* Whether it multiplies two 16-bit factors that TMA can fetch, in whole tcgen05 tiles on every SM. Such a
 * launch is bound by the tensor cores. */
bool tgi_fills_tcgen05(const tgi_step *step, const tg_target *target);

#endif
