#include "common/costly_tiles.h"
#include "common/family.h"
#include "rows/cross_entropy/terms.h"

#include <stdlib.h>

static void shape_row(const tgi_terms *terms, const tg_tensor *logits, int64_t row, double *shaped) {
    for (int64_t col = 0; col < terms->classes; col++)
        shaped[col] = tgi_shaped_logit(terms, tg_get_at(logits, row, col));
}

static double loss_of(const tg_problem *p, int64_t row, double *room, double *lse) {
    tgi_terms terms = tgi_terms_of(p, p->in[2]);
    shape_row(&terms, p->in[0], row, room);
    double target = tg_get(p->in[1], row), loss = tgi_row_loss(&terms, room, target, lse);
    return tgi_is_ignored(p, target) ? 0 : loss;
}

static void reference(const tg_problem *p) {
    const tg_problem *whole = tg_whole(p);
    tgi_terms terms = tgi_terms_of(whole, whole->in[2]);
    double *room = calloc((size_t)terms.classes + 1, sizeof *room), total = 0, lse;
    if (!room) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t row = 0, rows = tg_dim(p, "N"); row < rows; row++) {
        tg_set(p->out[0], row, loss_of(p, row, room, &lse));
        if (p->out[1])
            tg_set(p->out[1], row, lse);
    }
    for (int64_t row = 0; p->out[2] && row < tg_dim(whole, "N"); row++)
        total += loss_of(whole, row, room, &lse);
    if (p->out[2])
        tg_set(p->out[2], 0, total);
    if (p->out[3])
        tg_set(p->out[3], 0, tgi_target_count(whole, &terms, whole->in[1]));
    free(room);
}

static double remainder_of(const tgi_terms *terms, const double *shaped, double lse) {
    if (!(fabs(lse) >= TGI_COARSE_LSE))
        return 0;
    double total = 0;
    for (int64_t col = 0; col < terms->classes; col++)
        total += exp(shaped[col] - lse);
    return log(total);
}

static void backward_reference(const tg_problem *p) {
    tgi_terms terms = tgi_terms_of(p, p->in[4]);
    double *values = calloc((size_t)terms.classes + 1, sizeof *values);
    if (!values) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t row = 0, rows = tg_dim(p, "N"); row < rows; row++) {
        double target = tg_get(p->in[2], row), lse = tg_get(p->in[3], row);
        double grad = tg_get(p->in[0], row) + (p->in[5] ? tg_get(p->in[5], 0) : 0);
        bool ignored = tgi_is_ignored(p, target);
        shape_row(&terms, p->in[1], row, values);
        tgi_row_slopes(&terms, values, target, lse, remainder_of(&terms, values, lse));
        for (int64_t col = 0; col < terms.classes; col++)
            tg_set_at(p->out[0], row, col, ignored ? 0 : values[col] * grad);
    }
    free(values);
}

/* Scaling or capping rounds a logit, which moves its log-chance by as much. */
static double shaping_error(const tg_problem *p, const tg_tensor *logits) {
    tgi_terms terms = tgi_terms_of(p, NULL);
    return terms.kinds & (TGI_SCALED | TGI_CAPPED) ? 0x1p-21 * tgi_shaped_logit(&terms, tgi_largest(logits))
                                                   : 0;
}

static tg_tolerance error(const tg_problem *p, int output) {
    double rows = output < 2 ? 1 : (double)tg_dim(tg_whole(p), "N");
    return (tg_tolerance){tg_sum_error((double)tg_dim(p, "V") * rows), rows * shaping_error(p, p->in[0])};
}

/* Under a cap, a slope has the factor 1 - tanh^2, which is coarse where it is small. */
static tg_tolerance backward_error(const tg_problem *p, int output) {
    (void)output;
    double grad = tgi_largest(p->in[0]) + (p->in[5] ? tgi_largest(p->in[5]) : 0);
    double weight = p->in[4] ? tgi_largest(p->in[4]) : 1;
    return (tg_tolerance){
        tg_sum_error(1) + shaping_error(p, p->in[1]),
        tg_attr_given(p, "soft_cap") ? 0x1p-21 * grad * weight * tg_attr_float(p, "logit_scale") : 0};
}

/* One out of range would leave a total nothing but NaN to compare. */
static void fill_target(const tg_problem *p, const tg_tensor *target, uint64_t seed) {
    tgi_fill_indices(target, tg_dim(p, "V"), seed);
    for (int64_t row = p->out[2] ? 1 : 3; row <= 3 && row < tg_element_count(target); row++)
        tg_set(target, row, (double)tg_attr_int(p, "ignore_index"));
}

/* With further terms it is above every logit, as a real one is, so that no chance is more than 1. */
static void fill_lse(const tg_problem *p, const tg_tensor *lse, uint64_t seed) {
    (void)seed;
    tgi_terms terms = tgi_terms_of(p, NULL);
    for (int64_t row = 0; terms.kinds && row < tg_element_count(lse); row++) {
        double top = -INFINITY;
        for (int64_t col = 0; col < terms.classes; col++)
            top = fmax(top, tgi_shaped_logit(&terms, tg_get_at(p->in[1], row, col)));
        tg_set(lse, row, (isfinite(top) ? top : 0) + fabs(tg_get(lse, row)));
    }
}

/* Under a cap it is finite. A slope there may round to 0, and infinity times that says nothing. */
static void fill_grad(const tg_problem *p, const tg_tensor *grad, uint64_t seed) {
    (void)seed;
    for (int64_t row = 0; tg_attr_given(p, "soft_cap") && row < tg_element_count(grad); row++)
        if (isinf(tg_get(grad, row)))
            tg_set(grad, row, 1);
}

#define TARGET                                                                                               \
    { "target", "[N]", TG_INDICES, .fill = fill_target }
#define WITH_EVERY_TERM(line)                                                                                \
    (line " class_weights=1 soft_cap=3 logit_scale=0.7 label_smoothing=0.1 z_loss=0.01")

TG_OP(cross_entropy,
      .doc = "loss = (lse - logits[target]) * class_weights[target], where lse = log(sum(exp(logits))) per "
             "row. total is the sum of the losses, and count that of the weights of the targets that are not "
             "ignored, so the mean is total / count. A target out of range gives a loss of NaN.",
      .inputs = {{"logits", "[N, V]", TG_FLOATS}, TARGET, TGI_CLASS_WEIGHTS("logits")},
      .outputs = {{"loss", "[N]", TG_TYPE(TG_F32)},
                  {"lse", "[N]", TG_TYPE(TG_F32), .optional = true},
                  {"total", "[]", TG_TYPE(TG_F32), .optional = true},
                  {"count", "[]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_IGNORE_INDEX_ATTR, TGI_SOFT_CAP_ATTR, TGI_TERM_ATTRS}, .reference = reference,
      .backward = "cross_entropy_backward", .splits = "N", .independent = "N", .error = error,
      .cases = TG_LINES("N=37 V=255,264 lse=1", "dtype=f16 N=37 V=1,8",
                        "dtype=f32 N=6 V=1000 target.dtype=i64 ignore_index=5",
                        "dtype=bf16 N=5 V=5003,32776 lse=1",
                        WITH_EVERY_TERM("dtype=bf16 N=9 V=72,8201 total=1 count=1"),
                        "dtype=f32 N=9 V=133 label_smoothing=0.2 logit_scale=2 data=offset,masked"),
      .large_cases = TG_LINES("dtype=bf16 N=16800 V=128256 lse=1"),
      .added = "class_weights total count soft_cap logit_scale label_smoothing z_loss");

TG_OP(cross_entropy_backward,
      .doc = "The gradient of cross_entropy's logits: without its further terms, (grad + grad_total) * "
             "(exp(logits - lse) - 1 at the target). A target out of range gives a row of NaN. lse is "
             "cross_entropy's; where it is 256 or more in size, and so too coarse, the row is summed again.",
      .inputs = {{"grad", "[N]", TG_TYPE(TG_F32), .fill = fill_grad},
                 {"logits", "[N, V]", TG_FLOATS},
                 TARGET,
                 {"lse", "[N]", TG_TYPE(TG_F32), .fill = fill_lse},
                 TGI_CLASS_WEIGHTS("logits"),
                 {"grad_total", "[]", TG_TYPE(TG_F32), .optional = true}},
      .outputs = {{"dlogits", "[N, V]", .like = "logits", .in_place = "logits"}},
      .attrs = {TGI_IGNORE_INDEX_ATTR, TGI_SOFT_CAP_ATTR, TGI_TERM_ATTRS}, .reference = backward_reference,
      .splits = "N", .independent = "N", .error = backward_error,
      .cases = TG_LINES("N=37 V=1,8,255,264 logits.dtype=f32,f16,bf16",
                        "N=6 V=1000 target.dtype=i64 ignore_index=5",
                        "N=5 V=4104,5003 logits.dtype=bf16 logits.data=masked",
                        WITH_EVERY_TERM("N=9 V=72,1031 logits.dtype=bf16 grad_total=1"),
                        "N=9 V=133 label_smoothing=0.2 logit_scale=2"),
      .large_cases = TG_LINES("N=16800 V=128256 logits.dtype=bf16"),
      .added = "class_weights grad_total soft_cap logit_scale label_smoothing z_loss");

TG_TILE_KERNEL(cross_entropy);
TG_TILE_KERNEL(cross_entropy_remainder);
TG_TILE_KERNEL(cross_entropy_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_terms terms = tgi_terms_of(p, p->in[2]);
    tg_arg weight_sum;
    TG_TRY(tgi_plan_weight_sum(planner, &terms, &weight_sum));
    const tg_arg *args = TG_ARGS(tg_arg_view(p->in[0]), tg_arg_column(p->in[1]), tg_arg_column(p->out[0]),
                                 tg_arg_column(p->out[1]), tg_arg_attr("ignore_index"),
                                 tg_arg_view(terms.class_weights), weight_sum, TGI_TERM_ARGS(terms));
    TG_TRY(tg_plan_rows_holding(planner, &cross_entropy_kernel, 0, args));
    return tgi_plan_totals(planner, &terms, p->out[0], p->in[1], p->out[2], p->out[3]);
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    tgi_terms terms = tgi_terms_of(p, p->in[4]);
    tg_tensor remainder = tg_scratch(planner, TG_F32, 1, p->in[3]->shape);
    tg_arg weight_sum;
    TG_TRY(tgi_plan_weight_sum(planner, &terms, &weight_sum));
    TG_TRY(tg_plan_tiles(planner, &cross_entropy_remainder_kernel,
                         TG_ARGS(tg_arg_column(&remainder), tg_arg_column(p->in[3]), tg_arg_view(p->in[1]),
                                 tg_arg_const(terms.kinds & (TGI_SCALED | TGI_CAPPED)),
                                 tg_arg_float(terms.scale), tg_arg_float(terms.cap))));
    const tg_arg *args = TG_ARGS(tg_arg_view(p->in[1]), tg_arg_column(p->in[0]), tg_arg_column(p->in[2]),
                                 tg_arg_column(p->in[3]), tg_arg_column(&remainder), tg_arg_view(p->out[0]),
                                 tg_arg_attr("ignore_index"), tg_arg_view(p->in[5]),
                                 tg_arg_view(terms.class_weights), weight_sum, TGI_TERM_ARGS(terms));
    if (!(terms.kinds & TGI_CAPPED))
        return tg_plan_tiles(planner, &cross_entropy_backward_kernel, args);
    return tgi_plan_costly_tiles(planner, &cross_entropy_backward_kernel, 1, terms.class_weights ? 4 : 8,
                                 args);
}

TG_TILE_IMPL(cross_entropy, .plan = plan);
TG_TILE_IMPL(cross_entropy_backward, .plan = plan_backward);
