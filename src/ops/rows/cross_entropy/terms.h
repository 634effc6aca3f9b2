/* What cross_entropy, its backward and linear_cross_entropy share: their attributes, a row's mathematics in
 * double, and parts of their plans. */
#ifndef TILEGYM_OPS_CROSS_ENTROPY_TERMS_H
#define TILEGYM_OPS_CROSS_ENTROPY_TERMS_H

#include "rows/cross_entropy/term_kinds_tile.h"

#include <tilegym/op.h>

// clang-format off
#define TGI_IGNORE_INDEX_ATTR \
    {"ignore_index", TG_ATTR_INT, .fallback.i = -100, .runtime = true, \
     .doc = "A row with this target has no loss and no gradient."}
#define TGI_SOFT_CAP_ATTR \
    {"soft_cap", TG_ATTR_FLOAT, .min = 1e-30, .max = 1e30, .optional = true, \
     .doc = "With it, a logit becomes soft_cap * tanh(logit / soft_cap)."}
#define TGI_TERM_ATTRS \
    {"logit_scale", TG_ATTR_FLOAT, .fallback.f = 1, .min = 1e-6, .max = 1e6, \
     .doc = "Multiplies the logits, before any cap."}, \
    {"label_smoothing", TG_ATTR_FLOAT, .max = 1, \
     .doc = "This share of the loss is the mean of the losses that each class would give as the target."}, \
    {"z_loss", TG_ATTR_FLOAT, .max = 1e6, .doc = "Adds this times lse squared to a row's loss."}
#define TGI_CLASS_WEIGHTS(logits) \
    {"class_weights", "[V]", TG_TYPE(TG_F32), logits, .optional = true, .fill = tgi_fill_class_weights}
// clang-format on

typedef struct tgi_terms {
    int kinds;
    double scale, cap, smoothing, z_loss;
    const tg_tensor *class_weights; /* may be NULL */
    int64_t classes;
} tgi_terms;

tgi_terms tgi_terms_of(const tg_problem *p, const tg_tensor *class_weights);

/* ---- For references ---- */

void tgi_fill_class_weights(const tg_problem *p, const tg_tensor *weights, uint64_t seed);
bool tgi_is_ignored(const tg_problem *p, double target);
bool tgi_is_class(const tgi_terms *terms, double target);
/* 1 for a target that is no class. */
double tgi_class_weight(const tgi_terms *terms, double target);
/* Scaled and capped. */
double tgi_shaped_logit(const tgi_terms *terms, double logit);
double tgi_target_count(const tg_problem *p, const tgi_terms *terms, const tg_tensor *targets);
/* From a row of shaped logits. It is NaN for a target that is no class. */
double tgi_row_loss(const tgi_terms *terms, const double *shaped, double target, double *lse);
/* Overwrites the shaped logits with the slopes by those before shaping. A chance is exp(z - lse - rest). */
void tgi_row_slopes(const tgi_terms *terms, double *shaped, double target, double lse, double rest);

/* ---- For plans ---- */

#define TGI_TERM_ARGS(terms)                                                                                 \
    tg_arg_const((terms).kinds), tg_arg_float((terms).scale), tg_arg_float((terms).cap),                     \
        tg_arg_float((terms).smoothing), tg_arg_float((terms).z_loss)

/* Gives the kernels' `weight_sum`, and records the launch that finds it if they need one. */
tg_status tgi_plan_weight_sum(tg_planner *planner, const tgi_terms *terms, tg_arg *weight_sum);
/* Either result may be NULL. */
tg_status tgi_plan_totals(tg_planner *planner, const tgi_terms *terms, const tg_tensor *losses,
                          const tg_tensor *targets, const tg_tensor *total, const tg_tensor *count);

#endif
