#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *y = p->in[1], *dx = p->out[0];
    for (int64_t row = 0; row < tg_rows(y); row++) {
        double mean = 0;
        for (int64_t col = 0; col < tg_cols(y); col++)
            mean += tg_get_at(grad, row, col) * tg_get_at(y, row, col);
        for (int64_t col = 0; col < tg_cols(y); col++)
            tg_set_at(dx, row, col, tg_get_at(y, row, col) * (tg_get_at(grad, row, col) - mean));
    }
}

TG_OP(my_softmax_backward, .doc = "The gradient of my_softmax's x, from its y.",
      .inputs = {{"grad", "[..., N]", TG_FLOATS}, {"y", "[..., N]", .like = "grad"}},
      .outputs = {{"dx", "[..., N]", .like = "grad"}}, .reference = reference, .independent = "...",
      .cases = TG_LINES("batch=9 N=33,256"));

TG_TILE_KERNEL(my_softmax_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &my_softmax_backward_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(my_softmax_backward, .plan = plan);
