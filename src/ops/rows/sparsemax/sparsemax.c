#include "common/exponentials.h"
#include "common/family.h"

/* Not fmax, which would drop NaN. */
static double positive_part(double value) { return value <= 0 ? 0 : value; }

static double mass_above(const tg_tensor *x, int64_t row, double shift, double threshold) {
    double mass = 0;
    for (int64_t col = 0; col < tg_cols(x); col++)
        mass += positive_part(tg_get_at(x, row, col) - shift - threshold);
    return mass;
}

/* By bisection, which the kernel does not use. */
static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++) {
        double shift = exact_exponentials(x, row).shift, threshold = -1;
        for (int halving = 1; halving <= 44; halving++)
            if (mass_above(x, row, shift, threshold + ldexp(1, -halving)) >= 1)
                threshold += ldexp(1, -halving);
        threshold = isnan(mass_above(x, row, shift, threshold)) ? NAN : threshold;
        for (int64_t col = 0; col < tg_cols(x); col++)
            tg_set_at(p->out[0], row, col, positive_part(tg_get_at(x, row, col) - shift - threshold));
    }
}

static void backward_reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *y = p->in[1];
    for (int64_t row = 0, rows = tg_rows(y), cols = tg_cols(y); row < rows; row++) {
        double total = 0, count = 0;
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(y, row, col);
            total += value <= 0 ? 0 : tg_get_at(grad, row, col);
            count += value <= 0 ? 0 : isfinite(value) ? 1 : NAN;
        }
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(p->out[0], row, col,
                      tg_get_at(y, row, col) <= 0 ? 0 : tg_get_at(grad, row, col) - total / count);
    }
}

/* Every result is what is left after a subtraction: of a threshold, which is at most 1, or of a mean. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){tg_sum_error((double)tg_dim(p, "N")),
                          0x1p-22 * (p->in[1] ? tgi_largest(p->in[0]) : 1)};
}

#define CASES TG_LINES("batch=19 N=264", "dtype=f32 batch=2x3 N=1,131", "dtype=bf16 batch=1 N=8200")

TG_OP(sparsemax,
      .doc =
          "y = max(x - threshold, 0) along the last axis, with the threshold that makes a row add up to 1. "
          "A row that is all -inf gives zeros, and one with NaN or +inf gives NaN.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}},
      .reference = reference, .backward = "sparsemax_backward", .splits = "...", .independent = "...",
      .error = error, .cases = CASES, .large_cases = TGI_LARGE_ROW_CASES(""));

TG_OP(sparsemax_backward,
      .doc = "Where sparsemax's output y is above 0, dx = grad less its mean there. Elsewhere it is 0.",
      .inputs = {{"grad", "[..., N]", TG_FLOATS}, {"y", "[..., N]", .like = "grad"}},
      .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad y"}}, .reference = backward_reference,
      .splits = "...", .independent = "...", .error = error, .cases = CASES,
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(sparsemax);
TG_TILE_KERNEL(sparsemax_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &sparsemax_kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &sparsemax_backward_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(sparsemax, .plan = plan);
TG_TILE_IMPL(sparsemax_backward, .plan = plan_backward);
