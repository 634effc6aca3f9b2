#include "rows/linear_cross_entropy/chunks.h"

#include "common/exponentials.h"
#include "common/family.h"

#include <stdlib.h>
#include <tilegym/attention.h>

static double logit(const tg_problem *p, int64_t row, int64_t col) {
    const tg_tensor *x = p->in[TGI_X];
    double sum = p->in[TGI_BIAS] ? tg_get(p->in[TGI_BIAS], col) : 0, cap = tg_attr_float(p, "soft_cap");
    for (int64_t k = 0; k < tg_cols(x); k++)
        sum += tg_get_at(x, row, k) * tg_get_at(p->in[TGI_WEIGHT], col, k);
    return tgi_rounded(x->dtype, cap > 0 ? cap * tanh(sum / cap) : sum);
}

/* Gives a row's loss, and sets `slopes` to its gradient by each logit, before the cap. */
static double row_loss(const tg_problem *p, int64_t row, double *slopes) {
    int64_t classes = tg_dim(p, "V");
    double target = tg_get(p->in[TGI_TARGET], row), cap = tg_attr_float(p, "soft_cap");
    if (target == (double)tg_attr_int(p, "ignore_index"))
        return 0;
    for (int64_t col = 0; col < classes; col++)
        slopes[col] = logit(p, row, col);
    tg_tensor logits = tg_view(slopes, TG_F64, TG_HOST, 1, &classes);
    tgi_exponentials sum = exact_exponentials(&logits, 0);
    bool is_class = target >= 0 && target < (double)classes;
    double loss = is_class ? sum.shift - slopes[(int64_t)target] + log(sum.total) : NAN;
    for (int64_t col = 0; col < classes; col++) {
        double chance = is_class ? exp(slopes[col] - sum.shift) / sum.total : NAN;
        slopes[col] = (chance - ((double)col == target)) * (cap > 0 ? 1 - pow(slopes[col] / cap, 2) : 1);
    }
    return loss;
}

/* result = a b, where a missing b is a column of ones. */
static void set_product(const tg_tensor *result, const tg_tensor *a, const tg_tensor *b) {
    for (int64_t i = 0, cols = b ? tg_cols(b) : 1; result && i < tg_element_count(result); i++) {
        double sum = 0;
        for (int64_t k = 0; k < tg_cols(a); k++)
            sum += tg_get_at(a, i / cols, k) * (b ? tg_get_at(b, k, i % cols) : 1);
        tg_set(result, i, sum);
    }
}

static void reference(const tg_problem *p) {
    int64_t rows = tg_dim(p, "N"), classes = tg_dim(p, "V");
    double *slopes = calloc((size_t)(rows * classes) + 1, sizeof *slopes), loss = 0;
    if (!slopes) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        loss += row_loss(p, row, slopes + row * classes);
    tg_set(p->out[TGI_LOSS], 0, loss);
    tg_tensor by_row = tg_view(slopes, TG_F64, TG_HOST, 2, (int64_t[]){rows, classes});
    tg_tensor by_class = tg_swap_axes(&by_row, 0, 1);
    set_product(p->out[TGI_X_SLOPE], &by_row, p->in[TGI_WEIGHT]);
    set_product(p->out[TGI_WEIGHT_SLOPE], &by_class, p->in[TGI_X]);
    set_product(p->out[TGI_BIAS_SLOPE], &by_class, NULL);
    free(slopes);
}

/* A logit that lies at a tie may round the other way, which moves its chance by a step of the logit. */
static tg_tolerance error(const tg_problem *p, int output) {
    int64_t rows = tg_dim(p, "N"), classes = tg_dim(p, "V");
    double largest = 1, rounding = tg_unit_roundoff(p->in[TGI_X]->dtype);
    for (int64_t i = 0; i < rows * classes; i++) {
        double size = fabs(logit(p, i / classes, i % classes));
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    double step = largest * (2 * rounding + tg_mma_error((double)tg_dim(p, "D")));
    double sums = tg_mma_error((double)classes) + tg_mma_error((double)rows);
    if (output == TGI_LOSS)
        return (tg_tolerance){sums, step};
    /* A slope near 0 is what is left of 1 - 1, and in f16 the small ones are subnormal. */
    return (tg_tolerance){step + TGI_MOST_ROUNDED_CHUNKS * rounding + sums,
                          tg_sum_error((double)classes) * sqrt((double)(rows + classes))};
}

static double flops(const tg_problem *p) {
    int products = 1 + (p->out[TGI_X_SLOPE] != NULL) + (p->out[TGI_WEIGHT_SLOPE] != NULL);
    return 2.0 * products * (double)tg_dim(p, "N") * (double)tg_element_count(p->in[TGI_WEIGHT]);
}

/* Logits of about 1, as a model has. */
static void fill_weight(const tg_problem *p, const tg_tensor *weight, uint64_t seed) {
    (void)seed;
    double factor = 1 / sqrt((double)tg_dim(p, "D"));
    for (int64_t i = 0, count = tg_element_count(weight); i < count; i++)
        tg_set(weight, i, tg_get(weight, i) * factor);
}

/* None is out of range, which would leave nothing but NaN to compare. */
static void fill_target(const tg_problem *p, const tg_tensor *target, uint64_t seed) {
    tgi_fill_indices(target, tg_dim(p, "V"), seed);
    for (int64_t row = 1; row <= 2 && row < tg_element_count(target); row++)
        tg_set(target, row, (double)tg_attr_int(p, "ignore_index"));
}

#define SLOPES " x_slope=1 weight_slope=1"

TG_OP(linear_cross_entropy,
      .doc = "loss = the sum of cross_entropy over the rows of the logits, which are x times weight "
             "transposed, plus bias, capped, and rounded to x's type. Only one chunk of their rows exists at "
             "a time. A slope is the gradient of the loss by that input. Up to four chunks add to "
             "weight_slope in its own type, and more in f32. A target out of range gives NaN.",
      .inputs = {{"x", "[N, D]", TG_FLOATS},
                 {"weight", "[V, D]", .like = "x", .fill = fill_weight},
                 {"target", "[N]", TG_INDICES, .fill = fill_target},
                 {"bias", "[V]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"loss", "[]", TG_TYPE(TG_F32)},
                  {"x_slope", "[N, D]", .like = "x", .optional = true},
                  {"weight_slope", "[V, D]", .like = "x", .optional = true},
                  {"bias_slope", "[V]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {{"ignore_index", TG_ATTR_INT, .fallback.i = -100, .runtime = true,
                 .doc = "A row with this target has no loss and no gradient."},
                {"soft_cap", TG_ATTR_FLOAT, .min = 1e-30, .max = 1e30, .optional = true,
                 .doc = "With it, a logit becomes soft_cap * tanh(logit / soft_cap)."},
                {"chunk_rows", TG_ATTR_INT, .min = 1, .max = 0x1p40, .optional = true,
                 .doc = "The rows of a chunk. Without it, a chunk has up to 2^28 logits."}},
      .reference = reference, .error = error, .flops = flops,
      .backward = "scale x_slope=x grad=factor dx=y; scale weight_slope=x grad=factor dweight=y; "
                  "scale bias_slope=x grad=factor dbias=y",
      .splits = "N",
      .cases = TG_LINES("N=21 D=40 V=72 chunk_rows=8 bias=1 bias_slope=1" SLOPES,
                        "dtype=bf16 N=23 D=13 V=133 chunk_rows=4 soft_cap=2 target.dtype=i64" SLOPES,
                        "dtype=bf16 N=9 D=8 V=5003 ignore_index=5"));

TG_TILE_IMPL(linear_cross_entropy, .plan = tgi_plan_linear_cross_entropy);
