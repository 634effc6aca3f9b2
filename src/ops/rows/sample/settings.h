/* What sample's schema, reference and plan share. */
#ifndef TILEGYM_OPS_SAMPLE_SETTINGS_H
#define TILEGYM_OPS_SAMPLE_SETTINGS_H

#include <tilegym/op.h>

enum {
    TGI_LOGITS,
    TGI_OFFSET,
    TGI_TEMPERATURES,
    TGI_TOP_PS,
    TGI_TOP_KS,
    TGI_MIN_PS,
    TGI_PENALTIES,
    TGI_SEEN,
    TGI_ROW_OFFSETS
};

static inline int64_t tgi_top_k(const tg_problem *p) {
    return tg_attr_given(p, "top_k") ? tg_attr_int(p, "top_k") : tg_dim(p, "N");
}

void tgi_sample_reference(const tg_problem *p);
tg_status tgi_plan_sample(tg_planner *planner, const tg_problem *p);

#endif
