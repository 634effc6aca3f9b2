#include <tilegym/op.h>

static const tg_kernel kernel = {.name = "OP_NAME_BACKEND_NAME", .file = "OP_FOLDER/OP_NAME_BACKEND_NAME.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_IMPL(OP_NAME, BACKEND_NAME, .plan = plan, .toolchain = TG_TOOLCHAIN_TILE_IR);
