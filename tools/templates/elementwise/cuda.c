#include <tilegym/op.h>

enum { THREADS = 256 };

static const tg_kernel kernel = {.name = "OP_NAME_BACKEND_NAME", .file = "OP_FOLDER/OP_NAME_BACKEND_NAME.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    /* A view is the last two axes, and each slice of the others gets blocks of its own. */
    int64_t rows = y->rank > 1 ? y->shape[y->rank - 2] : 1;
    tg_launch launch = {.kernel = &kernel,
                        .tile = {THREADS},
                        .threads = THREADS,
                        .blocks = tg_ceil_div(rows * tg_cols(y), THREADS),
                        .slices = tg_rows(y) / rows};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_view(x), tg_arg_view(y)));
}

TG_IMPL(OP_NAME, BACKEND_NAME, .plan = plan);
