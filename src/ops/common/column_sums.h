/* The sums of a matrix's columns, which are the gradient of a bias. */
#ifndef TILEGYM_OPS_COMMON_COLUMN_SUMS_H
#define TILEGYM_OPS_COMMON_COLUMN_SUMS_H

#include <tilegym/tiling.h>

TG_TILE_KERNEL(column_sums);

/* `sums` has rank 1. */
static inline tg_status tgi_plan_column_sums(tg_planner *planner, const tg_tensor *x, const tg_tensor *sums) {
    tg_tensor column = tg_arg_column(sums).tensor, row = tg_swap_axes(&column, 0, 1);
    const tg_arg *args = TG_ARGS(tg_arg_view(x), tg_arg_view(&row));
    tg_launch launch = tg_tile_launch(planner, &column_sums_kernel, TG_SIZES({{64, 64}}), args);
    launch.blocks = tg_ceil_div(tg_cols(x), launch.tile[1]);
    return tg_record(planner, &launch, args);
}

#endif
