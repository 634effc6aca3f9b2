#include "common/family.h"

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *y = p->out[0];
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, tg_get(a, i) + tg_get(b, i));
}

TG_OP(add, .doc = "y = a + b, with NumPy's broadcasting.",
      .inputs = {{"a", "[...]", TG_FLOATS, .broadcast = true},
                 {"b", "[...]", .like = "a", .broadcast = true}},
      .outputs = {{"y", "[...]", .like = "a", .in_place = "a b"}}, .reference = reference,
      .backward = "copy grad=x da=y db=y", .splits = "...", .independent = "...",
      .cases = TG_LINES("shape=1,7,1024,4104,70001", "shape=3x5,33x264,130x1025,2x3x5x8",
                        TGI_BROADCAST_CASES),
      .large_cases = TGI_LARGE_ELEMENTWISE_CASES);

TG_TILE_KERNEL(add);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &add_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(add, .plan = plan);
