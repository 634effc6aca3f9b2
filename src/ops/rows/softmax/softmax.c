#include "common/exponentials.h"
#include "rows/common/long_softmax.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t rows = tg_rows(x), cols = tg_cols(x);
    for (int64_t row = 0; row < rows; row++) {
        tgi_exponentials sum = exact_exponentials(x, row);
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(y, row, col, sum.total == 0 ? 0 : exp(tg_get_at(x, row, col) - sum.shift) / sum.total);
    }
}

TG_OP(softmax, .doc = "y = exp(x) / sum(exp(x)) along the last axis. A row that is all -inf gives zeros.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}},
      .reference = reference, .backward = "softmax_backward", .splits = "...", .independent = "...",
      .cases = TG_LINES("batch=37 N=1,8,255,256,264", "batch=2x3 N=1000,4096,5003", "batch=2 N=32776,300000",
                        "batch=5 N=264,5003 data=lowest", "dtype=bf16 batch=2 N=200000",
                        "dtype=bf16 batch=3 N=270001 data=nan,inf,masked,lowest"),
      .large_cases = TG_LINES("dtype=bf16 batch=524289 N=4096"));

TG_TILE_KERNEL(softmax);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    if (tgi_cuts_rows(p->in[0]))
        return tgi_plan_long_softmax(planner, p->in[0], p->out[0], false);
    return tg_plan_rows(planner, &softmax_kernel, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(softmax, .plan = plan);
