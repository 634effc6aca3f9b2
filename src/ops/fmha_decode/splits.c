#include "fmha_decode/splits.h"

#include "matmul/hopper_tiling.h"

#include <string.h>

enum { HOST_BLOCKS = 16, SHORTEST_SPLIT = 128, LONG_SPLIT = 2048, WAVES = 4 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Values with no columns still have an lse. */
static int64_t col_tiles(int64_t width, int cols) { return width > cols ? tg_ceil_div(width, cols) : 1; }

/* Few tiles are split until they fill the GPU once. Many are still cut into a few waves of long splits, so
 * that neither the last wave nor the longest sequence leaves the memory idle for long. */
static int64_t split_count(int64_t tiles, int64_t keys, int64_t resident) {
    int64_t count = 2 * tiles <= resident ? least(resident / tiles, keys / SHORTEST_SPLIT)
                                          : least(tg_ceil_div(WAVES * resident, tiles), keys / LONG_SPLIT);
    if (count < 2)
        return 1;
    int64_t steps = tg_ceil_div(keys, TGI_HOPPER_KEYS);
    return tg_ceil_div(steps, tg_ceil_div(steps, count)); /* the fewest whose longest is as short */
}

/* A query's splits lie together, as the merge reads them. */
static tg_tensor partial(tg_planner *planner, const tgi_decoding *size, int64_t count, int64_t width) {
    tg_tensor by_query = tg_scratch(planner, TG_F32, 4, (int64_t[]){size->groups, size->rows, count, width});
    return tg_swap_axes(&by_query, 1, 2);
}

tgi_splits tgi_split_keys(tg_planner *planner, const tgi_decoding *size, int rows, int cols,
                          int blocks_per_sm) {
    int64_t sm_count = tg_planner_target(planner)->sm_count,
            tiles = size->groups * tg_ceil_div(size->rows, rows) * col_tiles(size->width, cols);
    int64_t count = split_count(tiles, size->keys, sm_count ? sm_count * blocks_per_sm : HOST_BLOCKS);
    tgi_splits splits = {.count = count, .blocks = tiles * count};
    splits.sums = partial(planner, size, count, size->width);
    splits.tops = partial(planner, size, count, 1);
    splits.totals = partial(planner, size, count, 1);
    return splits;
}

tg_tensor tgi_rows_as_slices(const tg_tensor *tensor) {
    tg_tensor column = tg_arg_column(tensor).tensor;
    return tg_swap_axes(&column, -1, -2);
}

static tg_arg by_query(const tg_tensor *by_split) {
    tg_tensor swapped = tg_swap_axes(by_split, 1, 2);
    return tg_arg_view(&swapped);
}

/* One value for each row of `o`, as slices of 1 x 1. */
static tg_arg per_query(const tg_tensor *values) {
    tg_tensor column = tg_arg_column(values).tensor;
    return tg_arg_column(values ? &column : NULL);
}

TG_TILE_KERNEL(merge_splits);

tg_status tgi_merge_splits(tg_planner *planner, const tgi_splits *splits, const tg_tensor *sinks,
                           const tg_tensor *o, const tg_tensor *lse) {
    tg_launch launch = {
        .kernel = &merge_splits_kernel, .tile = {splits->count <= 4 ? 4 : 16, 128}, .slices = tg_rows(o)};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        memcpy(launch.tile, launch.kernel->host_tile, sizeof launch.tile);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_ROWS;
        launch.threads = launch.threads_per_row = 32; /* one warp has whole columns, so it needs no barrier */
        launch.run = launch.tile[1] / launch.threads;
    }
    launch.blocks = col_tiles(tg_cols(o), launch.tile[1]);

    tg_tensor rows = tgi_rows_as_slices(o), spread = {0};
    if (sinks) {
        spread = tg_view(sinks->data, sinks->dtype, sinks->device, o->rank - 1, o->shape);
        memset(spread.stride, 0, sizeof spread.stride);
        spread.stride[1] = sinks->stride[0];
    }
    return tg_record(planner, &launch,
                     TG_ARGS(by_query(&splits->sums), by_query(&splits->tops), by_query(&splits->totals),
                             per_query(sinks ? &spread : NULL), tg_arg_view(&rows), per_query(lse)));
}

tg_status tgi_hopper_decodes(tg_planner *planner, const tg_tensor *const *tensors) {
    tg_status status = tgi_hopper_accepts(planner, tensors[0]->dtype, false);
    for (; status == TG_OK && *tensors; tensors++)
        if (!tg_fits_tma(*tensors) || tg_cols(*tensors) < 2 || (*tensors)->stride[(*tensors)->rank - 1] != 1)
            status = tg_decline(planner,
                                "needs queries and a cache whose rows are contiguous and 16-byte aligned");
    return status;
}

tg_launch tgi_hopper_decoding_launch(const tg_planner *planner, const tg_kernel *kernel,
                                     const tgi_decoding *size, int key_width, int stage_width) {
    enum { ELEMENT_BYTES = 2, FOLD_BYTES = 16, BARRIER_BYTES = 1024, MOST_DEPTH = 6 };
    int n = 8, widest = size->width > 128 ? 32 : 64; /* for which the sums fit the registers */
    while (n < size->rows && n < widest)
        n *= 2;
    int stage_bytes = TGI_HOPPER_KEYS * stage_width * ELEMENT_BYTES;
    int other_bytes = n * ((key_width + TGI_HOPPER_KEYS) * ELEMENT_BYTES + FOLD_BYTES);
    /* Two blocks keep an SM's copies going while one of them starts or ends, if each has room for a ring. */
    int sm_bytes = tg_planner_target(planner)->shared_bytes + BARRIER_BYTES,
        fixed_bytes = other_bytes + 2 * BARRIER_BYTES;
    int blocks_per_sm = n <= 32 && 2 * (fixed_bytes + 3 * stage_bytes) <= sm_bytes ? 2 : 1;
    int depth = (int)least((sm_bytes / blocks_per_sm - fixed_bytes) / stage_bytes, MOST_DEPTH);
    return (tg_launch){.kernel = kernel,
                       .tile = {n, [3] = depth},
                       .map = TG_MAP_MMA,
                       .threads = 128,
                       .producer_threads = 128,
                       .blocks_per_sm = blocks_per_sm,
                       .shared_bytes = depth * stage_bytes + other_bytes};
}
