/* The launches of a moe layer. */
#ifndef TILEGYM_OPS_MOE_LAYER_H
#define TILEGYM_OPS_MOE_LAYER_H

#include <tilegym/op.h>

tg_status tgi_plan_moe(tg_planner *planner, const tg_problem *p);

#endif
