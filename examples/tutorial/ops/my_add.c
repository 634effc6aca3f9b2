#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++)
        tg_set(p->out[0], i, tg_get(p->in[0], i) + tg_get(p->in[1], i));
}

TG_OP(my_add, .doc = "y = a + b.", .inputs = {{"a", "[N]", TG_FLOATS}, {"b", "[N]", .like = "a"}},
      .outputs = {{"y", "[N]", .like = "a"}}, .reference = reference, .independent = "N",
      .cases = TG_LINES("N=6,1024"));

TG_TILE_KERNEL(my_add);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &my_add_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(my_add, .plan = plan);
