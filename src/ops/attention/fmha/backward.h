/* The plans of fmha_backward. */
#ifndef TILEGYM_OPS_FMHA_BACKWARD_H
#define TILEGYM_OPS_FMHA_BACKWARD_H

#include "attention/fmha/call.h"

enum { TGI_GRAD, TGI_Q, TGI_K, TGI_V, TGI_O, TGI_LSE, TGI_MASK, TGI_SINKS, TGI_KV_LENS };
enum { TGI_DQ, TGI_DK, TGI_DV, TGI_DSINKS };

tgi_fmha tgi_forward_of(const tg_problem *p);
/* Records dsinks, if it is wanted. `delta` is [B, Hq, Sq]. */
tg_status tgi_plan_dsinks(tg_planner *planner, const tg_problem *p, const tg_tensor *delta);

tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_backward_hopper(tg_planner *planner, const tg_problem *p);

#endif
