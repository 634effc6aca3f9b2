/* The launches of a moe layer. Its backends differ only in how they multiply. */
#ifndef TILEGYM_OPS_MOE_LAYER_H
#define TILEGYM_OPS_MOE_LAYER_H

#include "products/group_gemm/groups.h"

tg_status tgi_plan_moe(tg_planner *planner, const tg_problem *p, tgi_groups_planner *multiply);

#endif
