/* Tiles for kernels that take whole rows. The choice depends on a row's length, type and alignment, never on
 * the number of rows, so a row gives the same bits alone as in a batch. */
#include "tiling/tiling.h"

enum { LEAST_THREADS = 128, BEST_THREADS = 256, MOST_THREADS = 512, MAX_CLUSTER = 8 };
enum { HELD = 32, NARROWEST = 64, TILE_IR_WIDEST = 16384, LONG_ROW_TILE = 8192, COUNT_VIEWS = -1 };

static tg_launch tile_ir_launch(const tg_kernel *kernel, int64_t cols, int run, int held_rows) {
    int widest = held_rows == 1 ? TILE_IR_WIDEST : LONG_ROW_TILE;
    int width = cols <= widest ? (int)tg_power_of_two_above(cols, NARROWEST) : LONG_ROW_TILE;
    return (tg_launch){.kernel = kernel,
                       .tile = {tg_max(1, 2048 / width), width},
                       .map = TG_MAP_ROWS,
                       .run = run,
                       .rows_fit = cols <= width};
}

/* A row stays in registers, in as many threads and thread blocks as that takes. Clusters cost time, so
 * threads hold twice as much of a row that would need one, if the kernel has only one such row to hold. A
 * kernel that holds none streams a long row through one thread block. */
static tg_launch cuda_launch(const tg_kernel *kernel, const tg_target *target, int64_t cols, int run,
                             int held_rows, bool is_group) {
    bool clusters = target->arch >= 90 && held_rows > 0;
    int64_t most_threads = clusters        ? MOST_THREADS * MAX_CLUSTER
                           : held_rows > 0 ? MOST_THREADS
                                           : BEST_THREADS;
    int64_t width = is_group ? cols : tg_power_of_two_above(cols, NARROWEST);
    int held = held_rows == 1 && run > 1 && width > (int64_t)BEST_THREADS * HELD ? 2 * HELD : HELD;
    bool fits = width <= most_threads * held;
    if (!fits) {
        held = held_rows > 1 || run == 1 ? HELD / 2 : HELD; /* leaves registers for the loop */
        width = most_threads * held;
    }
    int across =
        is_group ? (int)cols / 16 : tg_max(run == 1 ? 32 : 8, (int)(width / held)); /* threads side by side */
    int cluster = clusters ? tg_min(MAX_CLUSTER, tg_max(1, across / BEST_THREADS)) : 1;
    across /= cluster;
    if (fits && across >= 128 && cols <= width / 4 * 3) {
        across = across / 4 * 3;
        width = width / 4 * 3;
    }
    int thread_rows = tg_max(1, LEAST_THREADS / across),
        rows_per_thread = tg_max(1, held * across / (int)width);
    if (held_rows > 1) /* each row has scalars of its own, too */
        rows_per_thread = tg_min(rows_per_thread, 8);
    return (tg_launch){.kernel = kernel,
                       .tile = {thread_rows * rows_per_thread, (int)width},
                       .map = TG_MAP_ROWS,
                       .threads = thread_rows * across,
                       .threads_per_row = across,
                       .run = run,
                       .cluster = cluster,
                       .rows_fit = fits};
}

/* A kernel that holds many rows takes all the registers that it may. So it gets a limit, and no warp that
 * would hold only padding. */
static void spare_registers(tg_launch *launch, int64_t cols) {
    enum { WARP = 32 };
    if (!launch->rows_fit || launch->run == 1 || launch->cluster > 1 ||
        launch->tile[0] * launch->threads_per_row > launch->threads)
        return;
    if (launch->tile[0] == 1) {
        launch->threads = launch->threads_per_row = (int)tg_ceil_div(cols, WARP * HELD) * WARP;
        launch->tile[1] = launch->threads * HELD;
    }
    launch->blocks_per_sm = MOST_THREADS / launch->threads;
}

static tg_status plan_rows(tg_planner *planner, const tg_kernel *kernel, int held_rows, const tg_arg *args) {
    tgi_tiling tiling;
    tg_status status = tgi_tiling_start(&tiling, kernel, args, 1);
    if (status != TG_OK || tg_rows(tiling.views[0]) == 0)
        return status;
    tg_stack_rows(tiling.args);
    tg_tensor *first = tiling.views[0], *wide[TG_MAX_ARGS];
    int wide_count = tgi_wide_views(&tiling, wide);
    bool holds_many = held_rows > 2;
    if (held_rows == COUNT_VIEWS)
        held_rows = tg_max(1, wide_count - 1);
    int run = tg_row_run_length(tiling.args);

    tg_launch launch = tg_host_launch(kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        launch = tile_ir_launch(kernel, tg_cols(first), run, held_rows);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch = cuda_launch(kernel, tg_planner_target(planner), tg_cols(first), run, held_rows,
                             run > 1 && tgi_are_fp4_groups(tiling.views, tiling.view_count));
        /* Given a weight and a bias, the compiler would load both early, and leave no room for a second
         * block. */
        bool crowded = wide_count > 3 && launch.tile[1] / launch.cluster / launch.threads > HELD;
        launch.blocks_per_sm = crowded ? MOST_THREADS / launch.threads : tgi_blocks_per_sm(wide, wide_count);
        if (holds_many && !launch.blocks_per_sm)
            spare_registers(&launch, tg_cols(first));
    }
    launch.blocks = tg_ceil_div(first->shape[first->rank - 2], launch.tile[0]);
    launch.slices = tg_slice_count(first);
    return tg_record(planner, &launch, tiling.args);
}

tg_status tg_plan_rows(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    return plan_rows(planner, kernel, COUNT_VIEWS, args);
}

tg_status tg_plan_rows_holding(tg_planner *planner, const tg_kernel *kernel, int held_rows,
                               const tg_arg *args) {
    if (held_rows < 0)
        return tg_fail(TG_ERR_ARGUMENT, "a kernel holds 0 or more rows, not %d", held_rows);
    return plan_rows(planner, kernel, held_rows, args);
}
