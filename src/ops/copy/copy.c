#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    for (int64_t i = 0, count = tg_element_count(p->in[0]); i < count; i++)
        tg_set(p->out[0], i, tg_get(p->in[0], i));
}

TG_OP(copy, .doc = "y = x, between any float types and strides.", .inputs = {{"x", "[...]", TG_FLOATS | TG_FP8S}},
      .outputs = {{"y", "[...]", TG_FLOATS | TG_FP8S, "x", .in_place = "x"}}, .reference = reference, .independent = "...",
      .cases = TG_LINES("shape=7,4104,33x264,130x136", "dtype=f32 shape=33x264 y.dtype=f16,bf16,e4m3,e5m2"));

TG_TILE_KERNEL(copy);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(copy, .plan = plan);
