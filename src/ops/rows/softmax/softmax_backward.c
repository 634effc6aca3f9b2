#include "common/family.h"

static void reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *y = p->in[1], *dx = p->out[0];
    for (int64_t row = 0, rows = tg_rows(y), cols = tg_cols(y); row < rows; row++) {
        double mean = 0;
        for (int64_t col = 0; col < cols; col++)
            mean += tg_get_at(grad, row, col) * tg_get_at(y, row, col);
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(dx, row, col, tg_get_at(y, row, col) * (tg_get_at(grad, row, col) - mean));
    }
}

/* Like a real y, this is positive and adds up to no more than 1. */
static void fill_y(const tg_problem *p, const tg_tensor *y, uint64_t seed) {
    (void)seed;
    double share = 0.25 / (double)tg_dim(p, "N");
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, fabs(tg_get(y, i)) * share);
}

TG_OP(softmax_backward, .doc = "dx = y * (grad - sum(grad * y)), where y is softmax's output.",
      .inputs = {{"grad", "[..., N]", TG_FLOATS}, {"y", "[..., N]", .like = "grad", .fill = fill_y}},
      .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad y"}}, .reference = reference,
      .splits = "...", .independent = "...", .cases = TG_LINES(TGI_ROW_CASES("")),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(softmax_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &softmax_backward_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(softmax_backward, .plan = plan);
