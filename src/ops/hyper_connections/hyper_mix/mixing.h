/* What hyper_mix shares with its backward. */
#ifndef TILEGYM_OPS_HYPER_MIX_MIXING_H
#define TILEGYM_OPS_HYPER_MIX_MIXING_H

#include <tilegym/tiling.h>

enum { TGI_MOST_STREAMS = 32 };

/* The view of [..., C] as [..., 1, C]. */
static inline tg_arg tgi_arg_row(const tg_tensor *tensor) {
    tg_arg arg = tg_arg_column(tensor);
    if (tensor)
        arg.tensor = tg_swap_axes(&arg.tensor, -1, -2);
    return arg;
}

tg_status tgi_check_mixing(const tg_problem *p, const tg_tensor *branch, const tg_tensor *post);
/* Plans hyper_mix on any tensors. `branch` and `post` may be NULL. */
tg_status tgi_plan_mixing(tg_planner *planner, const tg_tensor *x, const tg_tensor *mix,
                          const tg_tensor *branch, const tg_tensor *post, const tg_tensor *y);

#endif
