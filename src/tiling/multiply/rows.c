/* Plans kernels that call multiply_rows(). Their threads copy the tiles, so large ones save the most. */
#include "dispatch/plan/plan.h"
#include "tiling/tiling.h"

enum { LINE_BYTES = 128, NARROW = 64, STAGES = 4 };

/* Each wave of blocks takes about as long as their rows take to copy, and a little. */
static int64_t cost_of(tg_sizes sizes, const tg_tensor *c, const tg_target *target) {
    int64_t tiles =
        tg_ceil_div(c->shape[c->rank - 2], sizes.tile[0]) * tg_ceil_div(tg_cols(c), sizes.tile[1]);
    return tg_ceil_div(tiles * tg_slice_count(c), target->sm_count) * (sizes.tile[0] + NARROW);
}

static tg_launch hopper_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *c, int k) {
    int n = tg_cols(c) > NARROW ? 2 * NARROW : NARROW;
    tg_sizes sizes[] = {{{192, n, k}}, {{256, n, k}}, {{128, n, k}}, {{0}}};
    for (tg_sizes *other = sizes + 1; other->tile[0]; other++) {
        tg_sizes first = sizes[0];
        if (cost_of(*other, c, tg_planner_target(planner)) < cost_of(first, c, tg_planner_target(planner))) {
            sizes[0] = *other;
            *other = first;
        }
    }
    tg_launch launch = tg_mma_launch(planner, kernel, sizes);
    launch.stages = STAGES;
    return launch;
}

tg_status tg_plan_multiply_rows(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    tgi_tiling tiling;
    TG_TRY(tgi_tiling_start(&tiling, kernel, args, 3));
    const tg_tensor *c = tiling.views[2];
    if (c->rank < 2)
        return tg_fail(TG_ERR_ARGUMENT, "kernel %s: a product's result needs rank 2 or more", kernel->name);
    int size = (int)tg_dtype_size(tiling.views[0]->dtype), k = LINE_BYTES / size;
    bool on_hopper = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC &&
                     tg_planner_target(planner)->arch == 90 && size == 2;
    tg_launch launch = on_hopper
                           ? hopper_launch(planner, kernel, c, k)
                           : tg_mma_launch(planner, kernel, TG_SIZES({{128, NARROW, k}}, {{64, NARROW, k}}));
    launch.blocks = tg_element_count(c) ? tg_ceil_div(c->shape[c->rank - 2], launch.tile[0]) *
                                              tg_ceil_div(tg_cols(c), launch.tile[1])
                                        : 0;
    launch.slices = tg_slice_count(c);
    if (on_hopper)
        tgi_stage(tgi_arg_of(&tiling, 1), launch.tile[1], launch.tile[2]);
    return tgi_record_shared(planner, &launch, &(tgi_sharing){.has_no_producer = true}, tiling.args);
}
