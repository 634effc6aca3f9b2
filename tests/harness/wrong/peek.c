#include <tilegym/op.h>

TG_TILE_KERNEL(peek);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &peek_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_IMPL(add, indexes_out_of_bounds, .plan = plan, .toolchain = TG_TOOLCHAIN_HOST);
