/* Turns q and k in one launch, in every form that rope has. */
#ifndef TILEGYM_OPS_ROPE_TOGETHER_H
#define TILEGYM_OPS_ROPE_TOGETHER_H

#include <string.h>
#include <tilegym/op.h>

static inline bool tgi_is_rope_backward(const tg_problem *p) { return strstr(p->op->name, "_backward"); }
/* What multiplies the results for q (0) or for k (1). */
static inline double tgi_rope_factor(const tg_problem *p, int which) {
    const char *name = which ? "k_scale" : "q_scale";
    return tg_attr_given(p, name) ? 1 / tg_attr_float(p, name) : 1;
}
static inline bool tgi_is_interleaved(const tg_problem *p) { return tg_attr_int(p, "interleaved"); }
static inline int64_t tgi_turned_columns(const tg_problem *p) {
    return tg_dim(p, "R") * (tgi_is_interleaved(p) ? 2 : 1);
}

tg_status tgi_plan_rope_together(tg_planner *planner, const tg_problem *p);

/* The quicker way for many tokens of many heads. It leaves out tgi_rope_factor. */
bool tgi_suits_rope_by_token(const tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_rope_by_token(tg_planner *planner, const tg_problem *p);

#endif
