/* Plans group_gemm's product on any tensors: a[T, K], weights[E, N, K], ends[E] and c[T, N]. */
#ifndef TILEGYM_OPS_GROUP_GEMM_GROUPS_H
#define TILEGYM_OPS_GROUP_GEMM_GROUPS_H

#include <tilegym/op.h>

typedef tg_status tgi_groups_planner(tg_planner *planner, const tg_tensor *a, const tg_tensor *weights,
                                     const tg_tensor *ends, const tg_tensor *c);

tgi_groups_planner tgi_plan_groups_tiles;
tgi_groups_planner tgi_plan_groups_hopper; /* may decline */

#endif
