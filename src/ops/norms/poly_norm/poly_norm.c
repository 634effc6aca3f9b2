#include "common/family.h"

enum { POWERS = 3 }; /* weight[n] goes with the power POWERS - n */

static double scale_of(const tg_problem *p, const tg_tensor *x, int64_t row, int power) {
    double squares = 0;
    for (int64_t col = 0; col < tg_cols(x); col++)
        squares += pow(tg_get_at(x, row, col), 2 * power);
    return 1 / sqrt(squares / (double)tg_cols(x) + tg_attr_float(p, "eps"));
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++) {
        double gains[POWERS];
        for (int n = 0; n < POWERS; n++)
            gains[n] = tg_get(p->in[1], n) * scale_of(p, x, row, POWERS - n);
        for (int64_t col = 0; col < tg_cols(x); col++) {
            double y = p->in[2] ? tg_get(p->in[2], 0) : 0;
            for (int n = 0; n < POWERS; n++)
                y += gains[n] * pow(tg_get_at(x, row, col), POWERS - n);
            tg_set_at(p->out[0], row, col, y);
        }
    }
}

/* Adds the row's shares to dweight, whose last element is dbias. */
static void backward_row(const tg_problem *p, int64_t row, double *dweight) {
    const tg_tensor *grad = p->in[0], *x = p->in[1];
    int64_t cols = tg_cols(x);
    double scales[POWERS], along[POWERS] = {0};
    for (int n = 0; n < POWERS; n++) {
        scales[n] = scale_of(p, x, row, POWERS - n);
        for (int64_t col = 0; col < cols; col++)
            along[n] += tg_get_at(grad, row, col) * pow(tg_get_at(x, row, col), POWERS - n) * scales[n];
        dweight[n] += along[n];
    }
    for (int64_t col = 0; col < cols; col++) {
        double g = tg_get_at(grad, row, col), value = tg_get_at(x, row, col), dx = 0;
        for (int n = 0, power = POWERS; n < POWERS; n++, power--)
            dx += tg_get(p->in[2], n) * power * pow(value, power - 1) * scales[n] *
                  (g - pow(value, power) * scales[n] * along[n] / (double)cols);
        dweight[POWERS] += g;
        tg_set_at(p->out[0], row, col, dx);
    }
}

static void backward_reference(const tg_problem *p) {
    double dweight[POWERS + 1] = {0};
    for (int64_t row = 0, rows = tg_rows(p->in[0]); row < rows; row++)
        backward_row(p, row, dweight);
    for (int n = 0; p->out[1] && n < POWERS; n++)
        tg_set(p->out[1], n, dweight[n]);
    if (p->out[2])
        tg_set(p->out[2], 0, dweight[POWERS]);
}

/* dx is a difference of terms of the size of grad * weight / x. In a short row, and at a long one's greatest
 * element, most of them cancels. */
static tg_tolerance backward_error(const tg_problem *p, int output) {
    const tg_tensor *grad = p->in[0], *x = p->in[1];
    double count = (double)tg_element_count(x), scale = 0;
    if (output > 0)
        return (tg_tolerance){tg_sum_error(count), 0x1p-22 * sqrt(count) * tgi_largest(grad)};
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++)
        scale = fmax(scale, scale_of(p, x, row, 1));
    return (tg_tolerance){tg_sum_error((double)tg_cols(x)),
                          0x1p-20 * tgi_largest(grad) * tgi_largest(p->in[2]) * scale};
}

#define EPS                                                                                                  \
    {                                                                                                        \
        "eps", TG_ATTR_FLOAT, .fallback.f = 1e-6, .min = 1e-30, .max = FLT_MAX, .runtime = true,             \
                              .doc = "Added to each mean square."                                            \
    }
#define CASES(keys)                                                                                          \
    TG_LINES("batch=19 N=264" keys, "dtype=f32 batch=2x3 N=3,131 eps=0.5" keys, "dtype=bf16 batch=2 N=16392")

TG_OP(poly_norm,
      .doc = "y = weight[0] * n(x^3) + weight[1] * n(x^2) + weight[2] * n(x) + bias, where n(u) = u / "
             "sqrt(mean(u^2) + eps) per row.",
      .inputs = {{"x", "[..., N]", TG_FLOATS},
                 {"weight", "[3]", TG_TYPE(TG_F32), "x"},
                 {"bias", "[1]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}}, .attrs = {EPS}, .reference = reference,
      .backward = "poly_norm_backward", .splits = "...", .independent = "...", .cases = CASES(" bias=1"),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_OP(poly_norm_backward, .doc = "The gradients of poly_norm's x, weight and bias." TGI_BIAS_FOR_TYPE_DOC,
      .inputs = {{"grad", "[..., N]", TG_FLOATS},
                 {"x", "[..., N]", .like = "grad"},
                 {"weight", "[3]", TG_TYPE(TG_F32), "x"},
                 TGI_BIAS_FOR_TYPE("[1]", "weight")},
      .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad x"},
                  {"dweight", "[3]", TG_TYPE(TG_F32), "weight", .optional = true},
                  {"dbias", "[1]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {EPS}, .reference = backward_reference, .splits = "...", .error = backward_error,
      .cases = CASES(" dweight=1 dbias=1"));

TG_TILE_KERNEL(poly_norm);
TG_TILE_KERNEL(poly_norm_backward);
TG_TILE_KERNEL(sum_rows);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows_holding(planner, &poly_norm_kernel, 2,
                                TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                        tg_arg_view(p->out[0]), tg_arg_attr("eps")));
}

/* One row of the shares, with the shape of x's leading axes. */
static tg_arg shares_of(const tg_tensor *shares, int n, const tg_tensor *x, const tg_tensor *output) {
    tg_tensor row = tg_narrow(shares, 0, n, 1);
    row = tg_view(row.data, row.dtype, row.device, x->rank - 1, x->shape);
    return tg_arg_column(output ? &row : NULL);
}

static tg_status add_shares(tg_planner *planner, const tg_tensor *shares, int first,
                            const tg_tensor *output) {
    if (!output)
        return TG_OK;
    tg_tensor rows = tg_narrow(shares, 0, first, output->shape[0]);
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0,
                                TG_ARGS(tg_arg_view(&rows), tg_arg_column(output)));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[1], *dweight = p->out[1], *dbias = p->out[2];
    tg_tensor shares = tg_scratch(planner, TG_F32, 2, (int64_t[]){POWERS + 1, tg_cols(x) ? tg_rows(x) : 0});
    /* It holds grad, x and a power of x. Holding a longer row takes blocks of 512 threads, which
     * have too few registers for this kernel. */
    int64_t longest_held = tg_planner_target(planner)->arch >= 90 ? 65536 : 8192;
    if (tg_cols(x) > 0)
        TG_TRY(
            tg_plan_rows_holding(planner, &poly_norm_backward_kernel, tg_cols(x) <= longest_held ? 3 : 0,
                                 TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(x), tg_arg_view(p->in[2]),
                                         tg_arg_view(p->out[0]), shares_of(&shares, 0, x, dweight),
                                         shares_of(&shares, 1, x, dweight), shares_of(&shares, 2, x, dweight),
                                         shares_of(&shares, POWERS, x, dbias), tg_arg_attr("eps"))));
    TG_TRY(add_shares(planner, &shares, 0, dweight));
    return add_shares(planner, &shares, POWERS, dbias);
}

TG_TILE_IMPL(poly_norm, .plan = plan);
TG_TILE_IMPL(poly_norm_backward, .plan = plan_backward);
