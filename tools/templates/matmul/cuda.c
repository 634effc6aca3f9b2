#include <tilegym/op.h>

enum { THREADS = 256 };

static const tg_kernel kernel = {.name = "OP_NAME_BACKEND_NAME", .file = "OP_FOLDER/OP_NAME_BACKEND_NAME.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    tg_launch launch = {.kernel = &kernel,
                        .tile = {THREADS},
                        .threads = THREADS,
                        .blocks = tg_ceil_div(tg_element_count(c), THREADS)};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_view(a), tg_arg_view(b), tg_arg_view(c)));
}

TG_IMPL(OP_NAME, BACKEND_NAME, .plan = plan);
