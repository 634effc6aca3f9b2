#ifndef TILEGYM_OPS_FMHA_VARLEN_BACKWARD_H
#define TILEGYM_OPS_FMHA_VARLEN_BACKWARD_H

#include "attention/fmha/backward.h"
#include "common/offsets.h"

/* The inputs after those that it shares with fmha_backward. */
enum { TGI_Q_STARTS = TGI_LSE + 1, TGI_K_STARTS, TGI_PACKED_SINKS };

static inline tgi_offsets tgi_starts_of(const tg_problem *p, int input) {
    return (tgi_offsets){p->in[input], tg_dim(p, input == TGI_Q_STARTS ? "Tq" : "Tk")};
}

/* [T, H, D] as [1, H, T, D], and lse's [H, T] as [1, H, T]. */
static inline tg_tensor tgi_as_one_batch(const tg_tensor *packed) {
    tg_tensor batch = packed->rank == 3 ? tg_swap_axes(packed, 0, 1) : *packed;
    for (int axis = batch.rank++; axis > 0; axis--)
        batch.shape[axis] = batch.shape[axis - 1], batch.stride[axis] = batch.stride[axis - 1];
    batch.shape[0] = 1, batch.stride[0] = 0;
    return batch;
}

tg_status tgi_plan_varlen_backward(tg_planner *planner, const tg_problem *p, bool on_hopper);

#endif
