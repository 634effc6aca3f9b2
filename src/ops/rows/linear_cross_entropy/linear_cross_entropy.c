#include "common/family.h"
#include "rows/cross_entropy/terms.h"
#include "rows/linear_cross_entropy/chunks.h"
#include "rows/linear_cross_entropy/chunks_reference.h"

enum { TARGET = TGI_WEIGHT + 1, BIAS, CLASS_WEIGHTS };
enum { BIAS_SLOPE = TGI_WEIGHT_SLOPE + 1, COUNT };

static double logit(const tg_problem *p, const tgi_terms *terms, int64_t row, int64_t col) {
    double sum = tgi_row_product(p->in[TGI_X], row, p->in[TGI_WEIGHT], col);
    return tgi_rounded(p->in[TGI_X]->dtype,
                       tgi_shaped_logit(terms, sum + (p->in[BIAS] ? tg_get(p->in[BIAS], col) : 0)));
}

static double row_loss(const tg_problem *p, int64_t row, double *slopes, double *spare) {
    (void)spare;
    tgi_terms terms = tgi_terms_of(p, p->in[CLASS_WEIGHTS]);
    double target = tg_get(p->in[TARGET], row), lse;
    if (tgi_is_ignored(p, target))
        return 0;
    for (int64_t col = 0; col < terms.classes; col++)
        slopes[col] = logit(p, &terms, row, col);
    double loss = tgi_row_loss(&terms, slopes, target, &lse), total = 0;
    for (int64_t col = 0; col < terms.classes; col++)
        total += exp(slopes[col] - lse);
    tgi_row_slopes(&terms, slopes, target, lse, log(total)); /* even a double's lse can be coarse */
    return loss;
}

static void reference(const tg_problem *p) {
    tgi_terms terms = tgi_terms_of(p, p->in[CLASS_WEIGHTS]);
    tgi_chunks_reference(p, p->out[BIAS_SLOPE], row_loss);
    if (p->out[COUNT])
        tg_set(p->out[COUNT], 0, tgi_target_count(p, &terms, p->in[TARGET]));
}

static tg_tolerance error(const tg_problem *p, int output) {
    if (output == COUNT)
        return (tg_tolerance){.relative = tg_sum_error((double)tg_dim(p, "N"))};
    tgi_terms terms = tgi_terms_of(p, NULL);
    double largest = 1;
    for (int64_t i = 0; i < tg_dim(p, "N") * terms.classes; i++) {
        double size = fabs(logit(p, &terms, i / terms.classes, i % terms.classes));
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    return tgi_chunks_error(p, output, tgi_logit_step(p, largest, tg_dim(p, "D")));
}

/* None is out of range, which would leave nothing but NaN to compare. */
static void fill_target(const tg_problem *p, const tg_tensor *target, uint64_t seed) {
    tgi_fill_indices(target, tg_dim(p, "V"), seed);
    for (int64_t row = 1; row <= 2 && row < tg_element_count(target); row++)
        tg_set(target, row, (double)tg_attr_int(p, "ignore_index"));
}

static tg_status check(const tg_problem *p) { return tgi_check_slopes(p, p->out[BIAS_SLOPE]); }

#define SLOPES " x_slope=1 weight_slope=1"

TG_OP(linear_cross_entropy,
      .doc = "loss and count are cross_entropy's total and count. The logits are x times weight transposed, "
             "plus bias, scaled, capped, and rounded to x's type. Only one chunk of their rows exists at "
             "a time. A slope is the gradient of the loss by that input, and needs an x of bf16 or f32. Up "
             "to four chunks add to "
             "weight_slope in its own type, and more in f32. A target out of range gives NaN.",
      .inputs = {{"x", "[N, D]", TG_FLOATS},
                 {"weight", "[V, D]", .like = "x", .fill = tgi_fill_head},
                 {"target", "[N]", TG_INDICES, .fill = fill_target},
                 {"bias", "[V]", TG_TYPE(TG_F32), "x", .optional = true},
                 TGI_CLASS_WEIGHTS("x")},
      .outputs = {{"loss", "[]", TG_TYPE(TG_F32)},
                  {"x_slope", "[N, D]", .like = "x", .optional = true},
                  {"weight_slope", "[V, D]", .like = "x", .optional = true},
                  {"bias_slope", "[V]", TG_TYPE(TG_F32), .optional = true},
                  {"count", "[]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_IGNORE_INDEX_ATTR, TGI_SOFT_CAP_ATTR, TGI_CHUNK_ROWS_ATTR, TGI_TERM_ATTRS},
      .check = check, .reference = reference, .error = error, .flops = tgi_chunks_flops,
      .backward = "scale x_slope=x grad=factor dx=y; scale weight_slope=x grad=factor dweight=y; "
                  "scale bias_slope=x grad=factor dbias=y",
      .splits = "N",
      .cases = TG_LINES("dtype=bf16,f32 N=21 D=40 V=72 chunk_rows=8 bias=1 bias_slope=1" SLOPES,
                        "dtype=f16 N=21 D=40 V=72 chunk_rows=8 bias=1",
                        "dtype=bf16 N=23 D=13 V=133 chunk_rows=4 soft_cap=2 target.dtype=i64" SLOPES,
                        "dtype=f32 N=7 D=8 V=40 class_weights=1 count=1 logit_scale=0.7 label_smoothing=0.1 "
                        "z_loss=0.01 x_slope=1",
                        "dtype=bf16 N=9 D=8 V=5003 ignore_index=5"));

TG_TILE_KERNEL(chunk_losses);
TG_TILE_KERNEL(chunk_slopes);

/* Of each row's exponentials. */
typedef struct row_sums {
    tg_tensor shifts, totals;
} row_sums;

/* Reading the logits twice is quicker than holding rows so long in a cluster's registers. */
static tg_status plan_losses(tg_planner *planner, const tgi_chunks *all, int64_t index, tgi_terms terms,
                             tg_arg weight_sum, const row_sums *sums) {
    const tg_problem *p = all->p;
    tg_tensor logits = tgi_used_by_chunk(all, index, &all->logits);
    tg_tensor target = tgi_chunk_of(all, index, p->in[TARGET]),
              losses = tgi_chunk_of(all, index, &all->losses);
    tgi_head head = {p->in[TGI_X], p->in[TGI_WEIGHT], p->in[BIAS], terms.kinds & (TGI_SCALED | TGI_CAPPED),
                     terms.scale,  terms.cap};
    TG_TRY(tgi_plan_chunk_logits(planner, all, index, head, &logits));
    tg_tensor shifts = tgi_chunk_of(all, index, &sums->shifts),
              totals = tgi_chunk_of(all, index, &sums->totals);
    tg_arg shift = tg_arg_column(all->has_slopes ? &shifts : NULL),
           total = tg_arg_column(all->has_slopes ? &totals : NULL);
    TG_TRY(tg_plan_rows_holding(planner, &chunk_losses_kernel, 0,
                                TG_ARGS(tg_arg_view(&logits), tg_arg_column(&target), tg_arg_column(&losses),
                                        shift, total, tg_arg_attr("ignore_index"),
                                        tg_arg_view(terms.class_weights), weight_sum, TGI_TERM_ARGS(terms))));
    if (!all->has_slopes)
        return TG_OK;
    return tg_plan_tiles(planner, &chunk_slopes_kernel,
                         TG_ARGS(tg_arg_view(&logits), tg_arg_column(&target), shift, total,
                                 tg_arg_attr("ignore_index"), tg_arg_view(terms.class_weights), weight_sum,
                                 TGI_TERM_ARGS(terms)));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_terms terms = tgi_terms_of(p, p->in[CLASS_WEIGHTS]);
    tgi_chunks all = tgi_chunks_of(planner, p, p->out[BIAS_SLOPE]);
    row_sums sums = {tg_scratch(planner, TG_F32, 1, all.losses.shape),
                     tg_scratch(planner, TG_F32, 1, all.losses.shape)};
    tg_arg weight_sum;
    TG_TRY(tgi_plan_weight_sum(planner, &terms, &weight_sum));
    for (int64_t index = 0; index < all.count; index++) {
        TG_TRY(plan_losses(planner, &all, index, terms, weight_sum, &sums));
        TG_TRY(tgi_plan_chunk_slopes(planner, &all, index));
    }
    TG_TRY(tgi_plan_chunk_sums(planner, &all));
    return tgi_plan_totals(planner, &terms, &all.losses, p->in[TARGET], NULL, p->out[COUNT]);
}

TG_TILE_IMPL(linear_cross_entropy, .plan = plan);
