#include "common/family.h"

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *y = p->out[0];
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, tg_get(a, i) * tg_get(b, i));
}

TG_OP(mul, .doc = "y = a * b, with NumPy's broadcasting.",
      .inputs = {{"a", "[...]", TG_FLOATS, .broadcast = true},
                 {"b", "[...]", .like = "a", .broadcast = true}},
      .outputs = {{"y", "[...]", .like = "a", .in_place = "a b"}}, .reference = reference,
      .backward = "mul grad=a da=y; mul grad=b db=y", .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ELEMENTWISE_CASES(""), TGI_BROADCAST_CASES),
      .large_cases = TGI_LARGE_ELEMENTWISE_CASES);

TG_TILE_KERNEL(mul);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &mul_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(mul, .plan = plan);
