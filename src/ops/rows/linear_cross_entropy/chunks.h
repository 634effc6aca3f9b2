#ifndef TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_H
#define TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_H

#include <tilegym/op.h>

enum { TGI_X, TGI_WEIGHT, TGI_TARGET, TGI_BIAS };
enum { TGI_LOSS, TGI_X_SLOPE, TGI_WEIGHT_SLOPE, TGI_BIAS_SLOPE };

/* Up to so many chunks add to weight_slope in its own type. That spares an f32 copy of it. */
enum { TGI_MOST_ROUNDED_CHUNKS = 4 };

tg_status tgi_plan_linear_cross_entropy(tg_planner *planner, const tg_problem *p);

#endif
