/* Turns q and k in one launch, in every form that rope has. */
#ifndef TILEGYM_OPS_ROPE_TOGETHER_H
#define TILEGYM_OPS_ROPE_TOGETHER_H

#include <tilegym/op.h>

static inline bool tgi_is_rope_backward(const tg_problem *p) { return p->op->backward == NULL; }
static inline bool tgi_is_interleaved(const tg_problem *p) { return tg_attr_int(p, "interleaved"); }
static inline int64_t tgi_turned_columns(const tg_problem *p) {
    return tg_dim(p, "R") * (tgi_is_interleaved(p) ? 2 : 1);
}

tg_status tgi_plan_rope_together(tg_planner *planner, const tg_problem *p);

#endif
