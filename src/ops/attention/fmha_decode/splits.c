#include "attention/fmha_decode/splits.h"

#include <string.h>

enum { HOST_BLOCKS = 16, STEP = 64, SHORTEST_SPLIT = 128, LONG_SPLIT = 1024, WAVES = 8 };
enum { MERGE_KEYS = 384 }; /* below this, a launch that merges costs more than splits save */

/* Each is [B * Hkv, group rows, splits, Dv or 1]. */
typedef struct partials {
    tg_tensor sums, tops, totals;
} partials;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Values with no columns still have an lse. */
static int64_t col_tiles(const tg_tensor *o, int cols) {
    return tg_cols(o) > cols ? tg_ceil_div(tg_cols(o), cols) : 1;
}

/* The quickest is a last wave of equal blocks that keeps the memory busy, which takes `wave` of them. Where
 * the tiles do not make one, or the lengths may differ widely, several waves of long splits keep the last
 * blocks from leaving the memory idle for long. */
static int64_t split_count(const tgi_decoding *d, int64_t tiles, int64_t wave, int64_t resident,
                           int long_split) {
    if (d->keys < MERGE_KEYS)
        return 1;
    int64_t count = least(wave / tiles, d->keys / SHORTEST_SPLIT);
    int64_t last_wave = tiles <= wave ? wave / tiles * tiles : (tiles - 1) % resident + 1;
    bool fills_wave = 4 * last_wave >= 3 * wave, ragged = d->kv_lens && d->o.shape[0] > 2;
    int64_t long_splits = least(WAVES * wave / tiles, d->keys / long_split);
    if ((ragged || !fills_wave) && long_splits > count)
        count = long_splits;
    int64_t steps = tg_ceil_div(d->keys, STEP);
    return count < 2 ? 1
                     : tg_ceil_div(steps, tg_ceil_div(steps, count)); /* drops those that would be empty */
}

/* A window may begin within a tile, and reaches back from the first new token. */
static int64_t fixed_split_count(const tgi_decoding *d, int split_keys) {
    int64_t count = tg_ceil_div(d->keys + (d->has_window ? STEP + d->o.shape[2] : 0), split_keys);
    return count > 1 ? count : 1;
}

static tg_tensor partial(tg_planner *planner, const tgi_decoding *d, int64_t splits, int64_t width) {
    return tg_scratch(planner, TG_F32, 4,
                      (int64_t[]){d->o.shape[0] * d->kv_heads, tgi_group_rows(d), splits, width});
}

static tg_arg swapped(const tg_tensor *tensor, int first, int second) {
    tg_tensor view = tg_swap_axes(tensor, first, second);
    return tg_arg_view(&view);
}

TG_TILE_KERNEL(merge_splits);

/* A thread holds few elements. With many splits, few threads lie across them, or a warp's loads would
 * scatter. */
typedef struct merge_tile {
    int rows, splits, threads_per_row;
} merge_tile;
static const merge_tile ONE = {512, 1, 1}, FEW = {128, 4, 4}, SOME = {32, 16, 16}, MANY = {16, 64, 8};

static tg_status merge(tg_planner *planner, const tgi_decoding *d, const partials *parts) {
    int64_t splits = parts->sums.shape[2];
    merge_tile tile = tg_is_batch_invariant()                     ? SOME
                      : splits == 1 && tg_cols(&d->o) >= ONE.rows ? ONE
                      : splits <= FEW.splits                      ? FEW
                      : splits <= SOME.splits                     ? SOME
                                                                  : MANY;
    tg_launch launch = {
        .kernel = &merge_splits_kernel, .tile = {tile.rows, tile.splits}, .slices = tg_rows(&d->o)};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        memcpy(launch.tile, launch.kernel->host_tile, sizeof launch.tile);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_ROWS;
        launch.threads = 128;
        launch.threads_per_row = tile.threads_per_row;
    }
    launch.blocks = col_tiles(&d->o, launch.tile[0]);

    tg_tensor sinks = {0}; /* one for each query */
    if (d->sinks)
        sinks = (tg_tensor){.data = d->sinks->data,
                            .dtype = d->sinks->dtype,
                            .device = d->sinks->device,
                            .rank = 4,
                            .shape = {d->o.shape[0], d->o.shape[1], d->o.shape[2], 1},
                            .stride = {0, d->sinks->stride[0]}};
    return tg_record(planner, &launch,
                     TG_ARGS(swapped(&parts->sums, 2, 3), swapped(&parts->tops, 2, 3),
                             swapped(&parts->totals, 2, 3), tg_arg_column(d->sinks ? &sinks : NULL),
                             tg_arg_column(&d->o), tg_arg_column(d->lse.dtype ? &d->lse : NULL)));
}

static int append(tg_arg *to, int count, const tg_arg *args) {
    while (args->kind != TG_ARG_END)
        to[count++] = *args++;
    return count;
}

tg_status tgi_plan_splits(tg_planner *planner, const tgi_decoding *d, tgi_decoding_tiling tiling,
                          const tg_arg *args) {
    int64_t sm_count = tg_planner_target(planner)->sm_count;
    int64_t tiles = d->o.shape[0] * d->kv_heads * tg_ceil_div(tgi_group_rows(d), tiling.launch.tile[0]) *
                    col_tiles(&d->o, tiling.cols);
    int64_t wave = sm_count ? sm_count * tiling.busy_blocks : HOST_BLOCKS,
            resident = sm_count * tiling.launch.blocks_per_sm;
    int long_split = tiling.long_split ? tiling.long_split : LONG_SPLIT,
        split_keys = tg_is_batch_invariant() ? long_split / 2 : 0;
    int64_t splits = split_keys ? fixed_split_count(d, split_keys)
                                : split_count(d, tiles, wave, resident > wave ? resident : wave, long_split);
    partials parts;
    parts.sums = partial(planner, d, splits, tg_cols(&d->o));
    parts.tops = partial(planner, d, splits, 1);
    parts.totals = partial(planner, d, splits, 1);

    tg_arg all[TG_MAX_ARGS + 1] = {0};
    int count = append(all, 0, args);
    for (int i = 0; i < count; i++)
        all[i].is_streamed = all[i].staged_tile[0] > 0;
    count =
        append(all, count,
               TG_ARGS(swapped(&parts.sums, 1, 2), swapped(&parts.tops, 1, 2), swapped(&parts.totals, 1, 2),
                       tg_arg_index_view(d->kv_lens), tg_arg_int(splits), tg_arg_int(split_keys)));
    bool alone = tiling.finishes_alone && splits == 1;
    if (tiling.finishes_alone)
        append(all, count,
               TG_ARGS(tg_arg_view(alone ? d->sinks : NULL), tg_arg_view(alone ? &d->o : NULL),
                       tg_arg_view(alone && d->lse.dtype ? &d->lse : NULL)));
    tiling.launch.blocks = tiles * splits;
    tg_status status = tg_record(planner, &tiling.launch, all);
    return status == TG_OK && !alone ? merge(planner, d, &parts) : status;
}
