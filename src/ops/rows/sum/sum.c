#include "common/family.h"
#include "rows/common/pieces.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t row = 0, rows = tg_rows(x), cols = tg_cols(x); row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; col < cols; col++)
            total += tg_get_at(x, row, col);
        tg_set(p->out[0], row, total);
    }
}

TG_OP(sum, .doc = "y = the sum of x along the last axis.", .inputs = {{"x", "[..., N]", TG_FLOATS}},
      .outputs = {{"y", "[...]", TG_TYPE(TG_F32), "x"}}, .reference = reference,
      .backward = "sum_backward N=length", .independent = "...",
      .cases = TG_LINES(TGI_ROW_CASES(""), "dtype=bf16 N=300001 y.dtype=f32"),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(sum_rows);

static tg_status plan_sums(tg_planner *planner, const tg_tensor *x, tg_arg sums) {
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0, TG_ARGS(tg_arg_view(x), sums));
}

static tg_status sum_pieces(tg_planner *planner, const tgi_pieces *pieces, const tg_tensor *y) {
    tg_status status = TG_OK;
    for (int part = 0; part < 2 && status == TG_OK; part++)
        status = plan_sums(planner, &pieces->part[part], tgi_part_results(&pieces->values, part));
    return status == TG_OK ? plan_sums(planner, &pieces->values, tg_arg_column(y)) : status;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    return tgi_cuts_rows(x) ? tgi_plan_pieces(planner, x, y, false, sum_pieces)
                            : plan_sums(planner, x, tg_arg_column(y));
}

TG_TILE_IMPL(sum, .plan = plan);
