/* The launches of a moe layer. */
#ifndef TILEGYM_OPS_MOE_LAYER_H
#define TILEGYM_OPS_MOE_LAYER_H

#include <tilegym/op.h>

tg_status tgi_plan_moe(tg_planner *planner, const tg_problem *p);

/* Fills `places` and `ends`: see moe_tile.cc. There is at least one id. */
tg_status tgi_plan_routing(tg_planner *planner, const tg_tensor *ids, const tg_tensor *places,
                           const tg_tensor *ends);
/* For kernels whose blocks each take part of one token's row. */
tg_status tgi_plan_by_token(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);

#endif
