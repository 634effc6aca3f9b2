#include <math.h>
#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t rows = tg_rows(x), cols = tg_cols(x);
    for (int64_t row = 0; row < rows; row++) {
        double total = 1;
        for (int64_t col = 0; col < cols; col++)
            total += fabs(tg_get_at(x, row, col));
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(y, row, col, tg_get_at(x, row, col) / total);
    }
}

TG_OP(old_rowwise, .doc = "y = x / (1 + sum(|x|)) along the last axis.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}},
      .reference = reference, .independent = "...",
      .cases = TG_LINES("batch=37 N=1,8,255,264", "batch=2x3 N=4096,5003", "batch=2 N=300000"),
      .large_cases = TG_LINES("dtype=bf16 batch=524289 N=4096"));

TG_TILE_KERNEL(old_rowwise_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &old_rowwise_tile_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(old_rowwise, .plan = plan);
