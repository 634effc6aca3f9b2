#include <tilegym/op.h>

enum { THREADS = 256 };

static const tg_kernel kernel = {.name = "old_matmul_plain", .file = "old_matmul/old_matmul_plain.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    tg_launch launch = {.kernel = &kernel,
                        .tile = {THREADS},
                        .threads = THREADS,
                        .blocks = tg_ceil_div(tg_element_count(c), THREADS)};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_view(a), tg_arg_view(b), tg_arg_view(c)));
}

TG_IMPL(old_matmul, plain, .plan = plan);
