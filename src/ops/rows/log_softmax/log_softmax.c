#include "common/exponentials.h"
#include "common/family.h"
#include "rows/common/long_softmax.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    for (int64_t row = 0, rows = tg_rows(x), cols = tg_cols(x); row < rows; row++) {
        tgi_exponentials sum = exact_exponentials(x, row);
        double log_total = sum.total == 0 ? 0 : log(sum.total);
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(y, row, col, (tg_get_at(x, row, col) - sum.shift) - log_total);
    }
}

TG_OP(log_softmax, .doc = "y = x - log(sum(exp(x))) along the last axis. A row that is all -inf stays so.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}},
      .reference = reference, .backward = "log_softmax_backward", .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ROW_CASES(""), "batch=5 N=264 data=lowest",
                        "dtype=bf16 batch=3 N=270001 data=normal,nan,masked"),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(log_softmax);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    if (tgi_cuts_rows(p->in[0]))
        return tgi_plan_long_softmax(planner, p->in[0], p->out[0], true);
    return tg_plan_rows(planner, &log_softmax_kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(log_softmax, .plan = plan);

static void backward_reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *y = p->in[1], *dx = p->out[0];
    for (int64_t row = 0, rows = tg_rows(y), cols = tg_cols(y); row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; col < cols; col++)
            total += tg_get_at(grad, row, col);
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(dx, row, col, tg_get_at(grad, row, col) - exp(tg_get_at(y, row, col)) * total);
    }
}

/* Makes a row's exp(y) add up to about 1, as a real y's does. */
static void fill_y(const tg_problem *p, const tg_tensor *y, uint64_t seed) {
    (void)seed;
    double log_total = log((double)tg_dim(p, "N")) + 0.5;
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, tg_get(y, i) - log_total);
}

TG_OP(log_softmax_backward, .doc = "dx = grad - exp(y) * sum(grad), where y is log_softmax's output.",
      .inputs = {{"grad", "[..., N]", TG_FLOATS}, {"y", "[..., N]", .like = "grad", .fill = fill_y}},
      .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad y"}}, .reference = backward_reference,
      .splits = "...", .independent = "...", .cases = TG_LINES(TGI_ROW_CASES("")),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(log_softmax_backward);

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &log_softmax_backward_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(log_softmax_backward, .plan = plan_backward);
