/* Tiles for products whose left factor is unpacked from 4 bits: the largest that leaves few SMs idle. */
#include "tiling/tiling.h"

static tg_sizes sizes_for(const tg_target *target, int64_t rows, int64_t tokens, int width) {
    int most = target->arch == 90 ? 128 : target->shared_bytes > 96 << 10 ? 64 : 16;
    int cols = (int)tg_power_of_two_above(tokens < most ? tokens : most, 8);
    double sums_per_sm =
        target->arch == 90 && tokens > 64 ? (double)rows * (double)tokens / target->sm_count : 0;
    if (tokens > 192 && sums_per_sm >= 128 * 192)
        return (tg_sizes){{128, 256, 128, 64}};
    return (tg_sizes){{sums_per_sm >= 128 * 80 ? 128 : 64, cols, cols > 32 && most == 64 ? 128 : 256, width}};
}

tg_launch tg_unpacking_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *pairs,
                              const tg_tensor *x, int width) {
    const tg_target *target = tg_planner_target(planner);
    tg_launch launch =
        tg_mma_launch(planner, kernel, TG_SIZES(sizes_for(target, tg_rows(pairs), tg_rows(x), width)));
    /* Threads that copy take all their stages, room or not. More than 4 leave none to hold the next scales.
     */
    bool is_fed = target->arch == 90 && tgi_fetches_rows(pairs) && tgi_fetches_rows(x);
    launch.stages = is_fed ? 4 : 2;
    launch.blocks = tg_ceil_div(tg_rows(pairs), launch.tile[0]) * tg_ceil_div(tg_rows(x), launch.tile[1]);
    tg_split_sum(planner, &launch, tg_ceil_div(tg_cols(x), launch.tile[2]));
    return launch;
}
