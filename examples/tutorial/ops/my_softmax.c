#include <math.h>
#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    for (int64_t row = 0; row < tg_rows(x); row++) {
        double top = -INFINITY, total = 0;
        for (int64_t col = 0; col < tg_cols(x); col++)
            top = fmax(top, tg_get_at(x, row, col));
        for (int64_t col = 0; col < tg_cols(x); col++)
            total += exp(tg_get_at(x, row, col) - top);
        for (int64_t col = 0; col < tg_cols(x); col++)
            tg_set_at(y, row, col, exp(tg_get_at(x, row, col) - top) / total);
    }
}

TG_OP(my_softmax, .doc = "y = exp(x) / sum(exp(x)), along the last axis.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[..., N]", .like = "x"}},
      .reference = reference, .independent = "...", .cases = TG_LINES("batch=9 N=33,256"),
      .backward = "my_softmax_backward");

TG_TILE_KERNEL(my_softmax);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &my_softmax_kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(my_softmax, .plan = plan);
