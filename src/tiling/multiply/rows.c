/* Plans kernels that call multiply_rows(). Their threads copy the tiles, so large ones save the most. */
#include "base/text.h"
#include "dispatch/plan/plan.h"
#include "tiling/tiling.h"

enum { LINE_BYTES = 128, NARROW = 64, CHOICES = 4, MANY_WAVES = 5 };

typedef struct row_tile {
    int rows, stages;
} row_tile;

/* The last leaves room for other blocks on its SM, which work while it starts and ends. That pays where there
 * are many. */
static const row_tile TILES[CHOICES] = {{192, 4}, {256, 4}, {128, 4}, {128, 3}};

static int64_t waves_of(row_tile tile, int cols, const tg_tensor *c, const tg_target *target) {
    int64_t tiles = tg_ceil_div(c->shape[c->rank - 2], tile.rows) * tg_ceil_div(tg_cols(c), cols);
    return tg_ceil_div(tiles * tg_slice_count(c), target->sm_count);
}

/* Each wave of blocks takes about as long as their rows take to copy, and a little. */
static int cheapest(int cols, const tg_tensor *c, const tg_target *target) {
    if (waves_of(TILES[CHOICES - 1], cols, c, target) >= MANY_WAVES)
        return CHOICES - 1;
    int best = 0;
    for (int i = 1; i < CHOICES; i++)
        if (waves_of(TILES[i], cols, c, target) * (TILES[i].rows + NARROW) <
            waves_of(TILES[best], cols, c, target) * (TILES[best].rows + NARROW))
            best = i;
    return best;
}

static tg_launch hopper_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *c, int k) {
    int n = tg_cols(c) > NARROW ? 2 * NARROW : NARROW, first = cheapest(n, c, tg_planner_target(planner));
    tg_config configs[CHOICES];
    for (int i = 0; i < CHOICES; i++) {
        row_tile tile = TILES[(first + i) % CHOICES];
        tgi_format(configs[i].name, sizeof configs[i].name, "%dx%d, %d stages", tile.rows, n, tile.stages);
    }
    row_tile tile = TILES[(first + tg_choose_config(planner, configs, CHOICES)) % CHOICES];
    tg_launch launch = tg_mma_launch(planner, kernel, TG_SIZES({{tile.rows, n, k}}));
    launch.stages = tile.stages;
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
