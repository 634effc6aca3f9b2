#include "common/family.h"

static void reference(const tg_problem *p) {
    for (int64_t i = 0, count = tg_element_count(p->out[0]); i < count; i++)
        tg_set(p->out[0], i, tg_get(p->in[0], i) * tg_get(p->in[1], i));
}

TG_OP(scale, .doc = "y = x * factor. Unlike mul, it takes an f32 factor for an x of any type.",
      .inputs = {{"x", "[...]", TG_FLOATS}, {"factor", "[...]", TG_TYPE(TG_F32), .broadcast = true}},
      .outputs = {{"y", "[...]", .like = "x", .in_place = "x"}}, .reference = reference,
      .backward = "scale grad=x dx=y", .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ELEMENTWISE_CASES("factor.shape=scalar"), "shape=33x264 factor.shape=264,33x1"),
      .large_cases = TG_LINES("dtype=bf16 shape=58255x36872 factor.shape=scalar"));

TG_TILE_KERNEL(mul);
TG_TILE_KERNEL(scale_alike);

static bool has_one_value(const tg_tensor *t) {
    for (int axis = 0; axis < t->rank; axis++)
        if (t->shape[axis] != 1 && t->stride[axis] != 0)
            return false;
    return tg_element_count(t) > 0;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_tensor factor = tg_view(p->in[1]->data, TG_F32, p->in[1]->device, 2, (int64_t[]){1, 1});
    if (has_one_value(p->in[1])) /* broadcast, it would keep the loads of x from being wide */
        return tg_plan_elementwise(
            planner, &scale_alike_kernel,
            TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_view(&factor)));
    return tg_plan_elementwise(planner, &mul_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(scale, .plan = plan);
