#ifndef TILEGYM_OPS_COMMON_COSTLY_TILES_H
#define TILEGYM_OPS_COMMON_COSTLY_TILES_H

#include "common/family.h"

/* tg_plan_tiles for a kernel with so many instructions that they set its speed. Each thread takes `runs`
 * runs of 16 bytes from each of `rows` rows, so that more elements share what it does only once. */
static inline tg_status tgi_plan_costly_tiles(tg_planner *planner, const tg_kernel *kernel, int rows,
                                              int runs, const tg_arg *given) {
    enum { THREADS = 64, LEAST_BLOCKS_PER_SM = 8 };
    tg_arg args[TG_MAX_ARGS + 1] = {0};
    for (int n = 0; n < TG_MAX_ARGS && given[n].kind != TG_ARG_END; n++)
        args[n] = given[n];
    tg_stack_rows(args);
    const tg_tensor *first = &args[0].tensor;
    int run = tg_row_run_length(args), cols = THREADS * runs * run;
    int64_t down = tg_ceil_div(first->shape[first->rank - 2], rows),
            across = tg_ceil_div(tg_cols(first), cols);
    tg_launch launch = {.kernel = kernel,
                        .tile = {rows, cols},
                        .blocks = down * across,
                        .slices = tg_slice_count(first),
                        .map = TG_MAP_ROWS,
                        .threads = THREADS,
                        .run = run};
    int64_t covered = launch.blocks * launch.slices * rows * cols, count = tg_element_count(first);
    bool suits = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tgi_have_aligned_rows(args) &&
                 covered - count <= count / 4 &&
                 launch.blocks * launch.slices >= tg_planner_target(planner)->sm_count * LEAST_BLOCKS_PER_SM;
    return suits ? tg_record(planner, &launch, args) : tg_plan_tiles(planner, kernel, given);
}

#endif
