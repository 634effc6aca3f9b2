/* Tiles for kernels that take whole rows. The choice depends on a row's length, type and alignment, never on
 * the number of rows, so a row gives the same bits alone as in a batch. */
#include "tiling/tiling.h"

enum { LEAST_THREADS = 128, BEST_THREADS = 256, MOST_THREADS = 512, MAX_CLUSTER = 8 };
enum { HELD = 32, NARROWEST = 64, TILE_IR_WIDEST = 16384, LONG_ROW_TILE = 8192 };

static int64_t power_of_two_above(int64_t cols) {
    int64_t width = NARROWEST;
    while (width < cols)
        width *= 2;
    return width;
}

static tg_launch tile_ir_launch(const tg_kernel *kernel, int64_t cols) {
    int width = cols <= TILE_IR_WIDEST ? (int)power_of_two_above(cols) : LONG_ROW_TILE;
    return (tg_launch){
        .kernel = kernel, .tile = {tgi_max(1, 2048 / width), width}, .rows_fit = cols <= width};
}

/* A row stays in registers, in as many threads and thread blocks as that takes. Clusters cost time, so threads
 * hold twice as much of a row that would need one, if the kernel has only one such row to hold. */
static tg_launch cuda_launch(const tg_kernel *kernel, const tg_target *target, int64_t cols, int run, bool one_input) {
    bool clusters = target->arch >= 90;
    int64_t most_threads = clusters ? MOST_THREADS * MAX_CLUSTER : MOST_THREADS, width = power_of_two_above(cols);
    int held = one_input && run > 1 && width > (int64_t)BEST_THREADS * HELD ? 2 * HELD : HELD;
    bool fits = width <= most_threads * held;
    if (!fits) {
        held = HELD / 2; /* leaves registers for the loop */
        width = most_threads / 2 * held;
    }
    int across = tgi_max(run == 1 ? 32 : 8, (int)(width / held)); /* threads side by side */
    int cluster = clusters ? tgi_min(MAX_CLUSTER, tgi_max(1, across / BEST_THREADS)) : 1;
    across /= cluster;
    if (fits && across >= 128 && cols <= width / 4 * 3) {
        across = across / 4 * 3;
        width = width / 4 * 3;
    }
    int thread_rows = tgi_max(1, LEAST_THREADS / across),
        rows_per_thread = tgi_max(1, held * across / (int)width);
    return (tg_launch){.kernel = kernel,
                       .tile = {thread_rows * rows_per_thread, (int)width},
                       .map = TG_MAP_ROWS,
                       .threads = thread_rows * across,
                       .threads_per_row = across,
                       .run = run,
                       .cluster = cluster,
                       .rows_fit = fits};
}

tg_status tg_plan_rows(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    tgi_tiling tiling;
    tg_status status = tgi_tiling_start(&tiling, kernel, args, 1);
    if (status != TG_OK || tg_rows(tiling.views[0]) == 0)
        return status;
    tg_tensor *first = tiling.views[0], *stacked[TG_MAX_ARGS], *wide[TG_MAX_ARGS];
    int stacked_count = 0, wide_count = 0, rank = first->rank;
    for (int i = 0; i < tiling.view_count; i++) {
        tg_tensor *view = tiling.views[i];
        if (view->rank == rank && rank >= 2)
            stacked[stacked_count++] = view;
        if (view->rank == rank && tg_cols(view) == tg_cols(first))
            wide[wide_count++] = view;
    }
    if (stacked_count > 0)
        tg_merge_axes(stacked, stacked_count, 1);
    for (int i = 0; i < tiling.view_count; i++)
        tgi_make_matrix(tiling.views[i]);

    int64_t cols = tg_cols(first);
    tg_launch launch = tgi_host_launch(kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        launch = tile_ir_launch(kernel, cols);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC)
        launch = cuda_launch(kernel, tg_planner_target(planner), cols, tgi_run_length(wide, wide_count),
                             wide_count <= 2);
    launch.blocks = tg_ceil_div(first->shape[first->rank - 2], launch.tile[0]);
    launch.slices = tgi_slice_count(first);
    return tg_record(planner, &launch, tiling.args);
}
