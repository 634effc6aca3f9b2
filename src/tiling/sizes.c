/* Launches from tile sizes alone. */
#include "base/text.h"
#include "tiling/tiling.h"

enum {
    WARP = 32,
    WARP_ROWS = 16,
    GROUP_ROWS = 64,
    MOST_GROUPS = 3,
    USUAL_THREADS = 128,
    MOST_THREADS = 1024
};
enum { ELEMENTS_PER_THREAD = 16 };

static tg_launch choose_sizes(tg_planner *planner, const tg_kernel *kernel, const tg_sizes *sizes) {
    tg_config configs[TG_MAX_CONFIGS] = {0};
    int count = 0;
    for (; count < TG_MAX_CONFIGS && sizes[count].tile[0]; count++)
        for (int n = 0; n < TG_MAX_TILE_SIZES && sizes[count].tile[n]; n++)
            tgi_write(TGI_END_OF(configs[count].name), n ? "x%d" : "%d", sizes[count].tile[n]);
    tg_launch launch = {.kernel = kernel};
    memcpy(launch.tile, sizes[count > 1 ? tg_choose_config(planner, configs, count) : 0].tile,
           sizeof launch.tile);
    return launch;
}

/* A warp for each 16 rows. Beyond three warpgroups too few registers are left, so two take several strips. */
static int mma_threads(int rows) {
    if (rows <= MOST_GROUPS * GROUP_ROWS)
        return (int)tg_ceil_div(rows, WARP_ROWS) * WARP;
    return 2 * GROUP_ROWS / WARP_ROWS * WARP;
}

tg_launch tg_mma_launch(tg_planner *planner, const tg_kernel *kernel, const tg_sizes *sizes) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    tg_launch launch = choose_sizes(planner, kernel, sizes);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_MMA;
        launch.threads = mma_threads(launch.tile[0]);
    }
    return launch;
}

void tg_split_sum(tg_planner *planner, tg_launch *launch, int64_t steps) {
    enum { MOST_PARTS = 8, LEAST_STEPS = 4, MOST_EXCHANGED_SUMS = 4096 };
    const tg_target *target = tg_planner_target(planner);
    if (tg_planner_toolchain(planner) != TG_TOOLCHAIN_NVRTC || target->arch != 90 ||
        launch->tile[0] * launch->tile[1] > MOST_EXCHANGED_SUMS)
        return;
    /* A lone warpgroup leaves an SM idle whenever it waits. */
    launch->blocks_per_sm = launch->threads == USUAL_THREADS ? 2 : 1;
    int64_t blocks = launch->blocks * (launch->slices > 1 ? launch->slices : 1);
    int parts = 1;
    while (!tg_is_batch_invariant() && parts < MOST_PARTS &&
           2 * blocks * parts <= (int64_t)target->sm_count * launch->blocks_per_sm &&
           steps >= (int64_t)2 * parts * LEAST_STEPS)
        parts *= 2;
    /* Such clusters would not all run at once. Long parts then do best alone on their SMs. */
    if (blocks * parts > (int64_t)tgi_sms_for_clusters(target, parts) * launch->blocks_per_sm && parts > 2)
        parts = steps >= (int64_t)2 * parts * LEAST_STEPS ? parts / 2 : parts * 3 / 4;
    launch->cluster = parts;
}

tg_launch tg_tile_launch(tg_planner *planner, const tg_kernel *kernel, const tg_sizes *sizes,
                         const tg_arg *args) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    tg_launch launch = choose_sizes(planner, kernel, sizes);
    int64_t rows = tg_power_of_two_above(launch.tile[0], 1), cols = tg_power_of_two_above(launch.tile[1], 1);
    int64_t wanted = tg_power_of_two_above(rows * cols / ELEMENTS_PER_THREAD, USUAL_THREADS);
    launch.map = TG_MAP_ROWS;
    launch.threads = wanted < MOST_THREADS ? (int)wanted : MOST_THREADS;
    launch.run = tg_row_run_length(args);
    while (launch.run > 1 && (launch.run > cols || (int64_t)launch.run * launch.threads > rows * cols))
        launch.run /= 2;
    /* A row stays within a warp if there are rows enough, so that its reductions need no barrier. */
    int64_t across = rows < launch.threads / WARP ? launch.threads / rows : WARP;
    launch.threads_per_row = (int)(across < cols / launch.run ? across : cols / launch.run);
    return launch;
}
