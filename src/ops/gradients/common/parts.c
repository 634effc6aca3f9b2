#include "gradients/common/parts.h"

#include <tilegym/tiling.h>

enum { HOST_BLOCKS = 8, MOST_WAVES = 4 };

TG_TILE_KERNEL(sum_of_parts);

int64_t tgi_cut_into_costly_parts(const tg_planner *planner, tg_launch *launch, int64_t steps,
                                  int extra_steps) {
    int64_t sms = tg_planner_target(planner)->sm_count;
    int64_t at_once = sms ? sms * tg_max(launch->blocks_per_sm, 1) : HOST_BLOCKS, least_cost = INT64_MAX;
    launch->slices = 1;
    for (int64_t parts = 1;
         parts <= steps && launch->blocks > 0 && parts * launch->blocks <= MOST_WAVES * at_once; parts++) {
        int64_t waves = tg_ceil_div(parts * launch->blocks, at_once);
        int64_t cost = waves * (tg_ceil_div(steps, parts) + extra_steps);
        if (cost < least_cost) {
            least_cost = cost;
            launch->slices = parts;
        }
    }
    return tg_ceil_div(steps, launch->slices);
}

tg_status tgi_plan_sum_of_parts(tg_planner *planner, const tg_tensor *parts, const tg_tensor *total) {
    if (tg_element_count(total) == 0)
        return TG_OK;
    int64_t slices = tg_slice_count(total);
    const tg_arg *args = TG_ARGS(tg_arg_view(total), tg_arg_view(parts), tg_arg_int(slices),
                                 tg_arg_int(tg_slice_count(parts) / slices));
    tg_launch launch =
        tg_tile_launch(planner, &sum_of_parts_kernel, TG_SIZES({{16, 32}}), (tg_arg[]){args[1], {0}});
    launch.blocks = tg_ceil_div(total->shape[total->rank - 2], launch.tile[0]) *
                    tg_ceil_div(tg_cols(total), launch.tile[1]);
    launch.slices = slices;
    return tg_record(planner, &launch, args);
}
