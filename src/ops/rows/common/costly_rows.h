#ifndef TILEGYM_OPS_ROWS_COSTLY_ROWS_H
#define TILEGYM_OPS_ROWS_COSTLY_ROWS_H

#include <tilegym/tiling.h>

/* tg_plan_rows_holding with no held rows, for a kernel that needs so many registers for each element that
 * the usual tile would leave an SM one block, and so nothing to do while it waits. */
static inline tg_status tgi_plan_costly_rows(tg_planner *planner, const tg_kernel *kernel,
                                             const tg_arg *given) {
    enum { WIDTH = 4096 };
    if (tg_cols(&given[0].tensor) < WIDTH / 2 || tg_rows(&given[0].tensor) == 0)
        return tg_plan_rows_holding(planner, kernel, 0, given);
    tg_arg args[TG_MAX_ARGS + 1] = {0};
    for (int n = 0; n < TG_MAX_ARGS && given[n].kind != TG_ARG_END; n++)
        args[n] = given[n];
    tg_stack_rows(args);
    const tg_tensor *first = &args[0].tensor;
    tg_launch launch =
        tg_tile_launch(planner, kernel, TG_SIZES({{1, tg_cols(first) < WIDTH ? WIDTH / 2 : WIDTH}}), args);
    launch.blocks = tg_ceil_div(first->shape[first->rank - 2], launch.tile[0]);
    launch.slices = tg_slice_count(first);
    return tg_record(planner, &launch, args);
}

#endif
