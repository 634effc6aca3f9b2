/* The launches of causal_conv1d and its backward. */
#ifndef TILEGYM_OPS_CAUSAL_CONV1D_SPANS_H
#define TILEGYM_OPS_CAUSAL_CONV1D_SPANS_H

#include "common/activation_kinds_tile.h"

#include <tilegym/op.h>

enum { TGI_CONV_X, TGI_CONV_WEIGHT, TGI_CONV_BIAS, TGI_CONV_STATE }; /* after grad, in the backward */

static inline int tgi_conv_activation(const tg_problem *p) {
    return tg_attr_int(p, "activation") ? TGI_SILU : TGI_IDENTITY;
}

tg_status tgi_plan_causal_conv1d(tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_causal_conv1d_backward(tg_planner *planner, const tg_problem *p);

#endif
