/* Tiles for matrix products: the largest that still gives every SM work. */
#include "tiling/tiling.h"

#include <stdio.h>

enum { LINE_BYTES = 128 };

typedef struct product_tile {
    int m, n, threads, stages, blocks_per_sm;
} product_tile;

/* Hopper's tensor cores take 64 rows from each of two warpgroups. Elsewhere a warp reuses b for two strips.
 * LARGE is for cards such as the A100, whose tensor cores are faster than their L2 can feed a SQUARE. */
static const product_tile HOPPER_WIDE = {128, 256, 256, 4, 1}, HOPPER_SQUARE = {128, 128, 256, 3, 1},
                          LARGE = {256, 128, 256, 3, 1}, SQUARE = {128, 128, 128, 3, 1},
                          SMALL = {64, 64, 128, 4, 1};

/* Exact f32 is multiplied by threads. The first gives each an 8 x 16 patch, which reads the least. */
static const product_tile TALL = {256, 64, 128, 2, 2}, HALF_TALL = {128, 64, 128, 3, 1};

/* Doubles take twice the registers. The first has a warp widen the fewest operands for each product. */
static const product_tile IN_DOUBLES[] = {{128, 64, 128, 4, 2}, {64, 64, 128, 4, 2}};

static int bytes_of(product_tile tile) {
    return tile.stages * (tile.m + tile.n) * LINE_BYTES + TGI_BARRIER_BYTES;
}

static bool fills_gpu(const product_tile *tile, const tg_tensor *c, const tg_target *target) {
    int64_t rows = c->shape[c->rank - 2], cols = tg_cols(c);
    int64_t blocks = tg_ceil_div(rows, tile->m) * tg_ceil_div(cols, tile->n) * tg_slice_count(c);
    return rows > tile->m / 2 && cols > tile->n / 2 && blocks * 4 >= (int64_t)target->sm_count * 3;
}

/* The tiles that suit the operands, the largest first. */
typedef struct tile_list {
    int count;
    product_tile at[TG_MAX_CONFIGS];
} tile_list;

static tile_list suitable_tiles(const tg_target *target, bool own_threads, const tg_tensor *a,
                                const tg_tensor *b) {
    tile_list list = {0};
    size_t size = tg_dtype_size(a->dtype);
    bool hopper = own_threads && target->arch == 90 && size == 2; /* CUDA Tile spills a wide tile */
    if (hopper && tg_fits_tma(a) && tg_fits_tma(b))
        list.at[list.count++] = HOPPER_WIDE;
    if (own_threads && size == 2 && !hopper && bytes_of(LARGE) <= target->shared_bytes &&
        tg_layout_of(a, true).aligned && tg_layout_of(b, true).aligned)
        list.at[list.count++] = LARGE;
    if (own_threads && size == 4 && target->arch == 90)
        list.at[list.count++] = TALL;
    if (own_threads || size < 4)
        list.at[list.count++] = hopper || size == 1 ? HOPPER_SQUARE : SQUARE;
    if (own_threads && size == 4)
        list.at[list.count++] = HALF_TALL;
    if (size > 1) /* a line of fp8 is 128 elements, more than a small tile's side */
        list.at[list.count++] = SMALL;
    for (product_tile *tile = list.at; tile < list.at + list.count; tile++)
        while (tile->stages > 2 && bytes_of(*tile) > target->shared_bytes) /* AMD's cards have 64 KB */
            tile->stages--;
    return list;
}

static void offer(tile_list *offers, product_tile tile, const tg_target *target) {
    if (bytes_of(tile) <= target->shared_bytes)
        offers->at[offers->count++] = tile;
}

/* The tuner may also try the other tiles, and deeper rings, where the GPU has room for them. */
static product_tile choose_tile(tg_planner *planner, bool own_threads, tile_list suitable,
                                const tg_tensor *c) {
    const tg_target *target = tg_planner_target(planner);
    int first = 0;
    while (first + 1 < suitable.count && !fills_gpu(&suitable.at[first], c, target))
        first++;

    tile_list offers = {1, {suitable.at[first]}};
    for (int i = 0; i < suitable.count; i++) {
        product_tile tile = suitable.at[i];
        if (i != first)
            offer(&offers, tile, target);
        tile.stages += tile.stages / 2;
        if (own_threads) /* CUDA Tile sets the depth itself */
            offer(&offers, tile, target);
    }
    tg_config configs[TG_MAX_CONFIGS];
    for (int i = 0; i < offers.count; i++)
        snprintf(configs[i].name, sizeof configs[i].name, own_threads ? "%dx%d, %d stages" : "%dx%d",
                 offers.at[i].m, offers.at[i].n, offers.at[i].stages);
    return offers.at[tg_choose_config(planner, configs, offers.count)];
}

static tg_launch launch_of(const tg_kernel *kernel, product_tile tile, int size) {
    return (tg_launch){.kernel = kernel,
                       .tile = {tile.m, tile.n, LINE_BYTES / size},
                       .map = TG_MAP_MMA,
                       .threads = tile.threads,
                       .stages = tile.stages,
                       .blocks_per_sm = tile.blocks_per_sm};
}

tg_launch tgi_launch_in_doubles(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *c) {
    tile_list suitable = {2, {IN_DOUBLES[0], IN_DOUBLES[1]}};
    return launch_of(kernel, choose_tile(planner, true, suitable, c), sizeof(float));
}

tg_launch tg_product_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *a,
                            const tg_tensor *b, const tg_tensor *c) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    const tg_target *target = tg_planner_target(planner);
    int size = (int)tg_dtype_size(a->dtype);
    bool own_threads = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC;
    product_tile tile = choose_tile(planner, own_threads, suitable_tiles(target, own_threads, a, b), c);
    if (own_threads)
        return launch_of(kernel, tile, size);
    tg_launch launch = {.kernel = kernel, .tile = {tile.m, tile.n, LINE_BYTES / size}};
    if (target->arch == 90 && size == 2 && tg_fits_tma(a) && tg_fits_tma(b))
        launch.blocks_per_sm = 2; /* so that one block stores while the other multiplies */
    return launch;
}

tg_status tg_plan_product(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    tgi_tiling tiling;
    tg_status status = tgi_tiling_start(&tiling, kernel, args, 3);
    if (status != TG_OK || tg_element_count(tiling.views[2]) == 0)
        return status;
    const tg_tensor *a = tiling.views[0], *b = tiling.views[1], *c = tiling.views[2];
    if (c->rank < 2 || a->rank != c->rank || b->rank != c->rank)
        return tg_fail(TG_ERR_ARGUMENT,
                       "kernel %s: a product's views need one rank, of 2 or more; got %d, %d and %d",
                       kernel->name, a->rank, b->rank, c->rank);
    tg_merge_axes(tiling.views, 3, 2);

    tg_launch launch = tg_product_launch(planner, kernel, a, b, c);
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    tgi_stage(tgi_arg_of(&tiling, 0), m, k);
    tgi_stage(tgi_arg_of(&tiling, 1), k, n);
    launch.blocks = tg_ceil_div(c->shape[c->rank - 2], m) * tg_ceil_div(tg_cols(c), n);
    launch.slices = tg_slice_count(c);
    return tg_record(planner, &launch, tiling.args);
}
