#ifndef TILEGYM_OPS_TOP_K_ORDERING_H
#define TILEGYM_OPS_TOP_K_ORDERING_H

#include <tilegym/op.h>

/* Plans top_k and sort, which differ in how many elements their outputs have. */
tg_status tgi_plan_ordering(tg_planner *planner, const tg_problem *p);

#endif
