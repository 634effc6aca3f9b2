#include <tilegym/op.h>

enum { WARP = 32 };

static const tg_kernel kernel = {.name = "old_rowwise_plain", .file = "old_rowwise/old_rowwise_plain.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    /* A view is the last two axes: one block to each of its rows, in each slice of the other axes. */
    int64_t rows = y->rank > 1 ? y->shape[y->rank - 2] : 1;
    tg_launch launch = {
        .kernel = &kernel, .tile = {WARP}, .threads = WARP, .blocks = rows, .slices = tg_rows(y) / rows};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_view(x), tg_arg_view(y)));
}

TG_IMPL(old_rowwise, plain, .plan = plan);
