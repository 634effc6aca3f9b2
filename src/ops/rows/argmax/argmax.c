#include "rows/argmax/argmax.h"

#include "common/family.h"
#include "rows/common/pieces.h"

static void reference(const tg_problem *p) {
    for (int64_t row = 0, rows = tg_rows(p->in[0]); row < rows; row++)
        tg_set(p->out[0], row, (double)exact_argmax(p->in[0], row));
}

static tg_status check(const tg_problem *p) {
    long long rows = tg_rows(p->in[0]);
    if (rows > 0 && tg_cols(p->in[0]) == 0)
        return tg_fail(TG_ERR_SHAPE, "input x has %lld rows of length N = 0, which have no maximum", rows);
    return TG_OK;
}

TG_OP(argmax,
      .doc = "y = the index of the first maximum along the last axis. NaN counts as the greatest value.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = {{"y", "[...]", TG_TYPE(TG_I64)}}, .check = check,
      .reference = reference, .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ROW_CASES(""), "dtype=bf16 batch=2 N=300001 data=nan,masked"),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_TILE_KERNEL(argmax);

static tg_status plan_search(tg_planner *planner, const tg_tensor *x, tg_arg indices, tg_arg maxima,
                             const tg_tensor *within_piece, int64_t piece_length) {
    /* The answer does not depend on the order, so a few rows may spread over clusters. */
    int held_rows = tg_rows(x) < tg_planner_target(planner)->sm_count ? 2 : 0;
    return tg_plan_rows_holding(
        planner, &argmax_kernel, held_rows,
        TG_ARGS(tg_arg_view(x), indices, maxima, tg_arg_index_view(within_piece), tg_arg_int(piece_length)));
}

static tg_status search_pieces(tg_planner *planner, const tgi_pieces *pieces, const tg_tensor *y) {
    tg_status status = TG_OK;
    for (int part = 0; part < 2 && status == TG_OK; part++)
        status = plan_search(planner, &pieces->part[part], tgi_part_results(&pieces->indices, part),
                             tgi_part_results(&pieces->values, part), NULL, 0);
    if (status != TG_OK)
        return status;
    return plan_search(planner, &pieces->values, tg_arg_column(y), tg_arg_view(NULL), &pieces->indices,
                       pieces->length);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    return tgi_cuts_rows(x) ? tgi_plan_pieces(planner, x, y, true, search_pieces)
                            : plan_search(planner, x, tg_arg_column(y), tg_arg_view(NULL), NULL, 0);
}

TG_TILE_IMPL(argmax, .plan = plan);
