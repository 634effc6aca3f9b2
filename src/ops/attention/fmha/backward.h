/* The plans of fmha_backward. */
#ifndef TILEGYM_OPS_FMHA_BACKWARD_H
#define TILEGYM_OPS_FMHA_BACKWARD_H

#include "attention/fmha/backward_shared.h"

tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_backward_hopper(tg_planner *planner, const tg_problem *p);

#endif
