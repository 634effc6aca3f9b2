#include "rows/common/long_softmax.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(sum_piece_exponentials);
TG_TILE_KERNEL(join_exponentials);
TG_TILE_KERNEL(finish_softmax);

/* The same on every backend, since the scratch is laid out before a tile is chosen. */
static int piece_length(void) { return sum_piece_exponentials_kernel.host_tile[1]; }

static tg_arg for_each_row(tg_planner *planner, const tg_tensor *x, int64_t count) {
    tg_tensor model = tg_narrow(x, -1, 0, count),
              scratch = tg_scratch(planner, TG_F32, model.rank, model.shape);
    return tg_arg_view(&scratch);
}

static tg_status plan_pieces(tg_planner *planner, const tg_tensor *x, tg_arg tops, tg_arg totals) {
    tg_arg args[] = {tg_arg_view(x), tops, totals, {TG_ARG_END}};
    tg_stack_rows(args);
    const tg_tensor *rows = &args[0].tensor;
    tg_launch launch =
        tg_tile_launch(planner, &sum_piece_exponentials_kernel, TG_SIZES({{1, piece_length()}}), args);
    launch.blocks = rows->shape[rows->rank - 2] * tg_cols(&tops.tensor);
    launch.slices = tg_slice_count(rows);
    return tg_record(planner, &launch, args);
}

tg_status tgi_plan_long_softmax(tg_planner *planner, const tg_tensor *x, const tg_tensor *y,
                                bool gives_logs) {
    int64_t pieces = tg_ceil_div(tg_cols(x), piece_length());
    tg_arg tops = for_each_row(planner, x, pieces), totals = for_each_row(planner, x, pieces);
    tg_arg shift = for_each_row(planner, x, 1), total = for_each_row(planner, x, 1);
    TG_TRY(plan_pieces(planner, x, tops, totals));
    TG_TRY(tg_plan_rows_holding(planner, &join_exponentials_kernel, 2, TG_ARGS(tops, totals, shift, total)));
    return tg_plan_tiles(planner, &finish_softmax_kernel,
                         TG_ARGS(tg_arg_view(x), shift, total, tg_arg_view(y), tg_arg_const(gives_logs)));
}
