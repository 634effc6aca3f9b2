/* The launches of group_norm and its backward. */
#ifndef TILEGYM_OPS_GROUP_NORM_GROUPS_H
#define TILEGYM_OPS_GROUP_NORM_GROUPS_H

#include <tilegym/op.h>

tg_status tgi_plan_group_norm(tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_group_norm_backward(tg_planner *planner, const tg_problem *p);

#endif
