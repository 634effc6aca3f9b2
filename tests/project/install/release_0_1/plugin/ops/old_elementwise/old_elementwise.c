#include <math.h>
#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++) {
        double value = tg_get(x, i);
        tg_set(y, i, value / (1 + fabs(value)));
    }
}

TG_OP(old_elementwise, .doc = "y = x / (1 + |x|).", .inputs = {{"x", "[...]", TG_FLOATS}},
      .outputs = {{"y", "[...]", .like = "x", .in_place = "x"}}, .reference = reference, .independent = "...",
      .cases = TG_LINES("shape=1,7,1024,4104", "shape=3x5,33x264,2x3x5x8"),
      .large_cases = TG_LINES("dtype=bf16 shape=58255x36872"));

TG_TILE_KERNEL(old_elementwise_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &old_elementwise_tile_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(old_elementwise, .plan = plan);
