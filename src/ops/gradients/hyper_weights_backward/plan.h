#ifndef TILEGYM_OPS_HYPER_WEIGHTS_BACKWARD_PLAN_H
#define TILEGYM_OPS_HYPER_WEIGHTS_BACKWARD_PLAN_H

#include <tilegym/op.h>

enum { X, WEIGHT, BIAS, Y, RMS, GRAD };
enum { DX, DWEIGHT, DBIAS };

tg_status tgi_plan_hyper_weights_backward(tg_planner *planner, const tg_problem *p);

#endif
