/* Tiles for attention: as many queries and keys as the registers and shared memory hold. */
#include "base/text.h"
#include "tiling/tiling.h"

#include <tilegym/attention.h>

enum { LEAST_RUN = 16 };   /* of keys, that is worth a request to the copy engine */
enum { MASKED_SHARE = 4 }; /* under a block mask, a query is taken to see one key in so many */
enum { PANEL = 64, MOST_HEAD_SIZE = 256, DEPTH = 2, OUTBOX_BYTES_PER_ROW = 128, SUM_REGISTERS = 200 };

typedef struct attention_tile {
    int m, n;
} attention_tile;

typedef struct attention_size {
    int d, dv, element_bytes; /* the first two as the tiles have them */
    bool loads_scores;
    bool loads_lightly;  /* that leaves the registers for 128 keys */
    bool stores_itself;  /* the copy engine cannot take o, so its addresses need registers */
    bool is_reordered;   /* so do the places of k's and v's runs */
    bool has_block_mask; /* no tile may lie across two of its blocks */
    bool has_tall_warps; /* with no wgmma, a warp that takes 32 queries reads half as much for each */
    bool is_chained;     /* chain() overlaps the products: see <tilegym/tile/loops/hopper/chain.h> */
} attention_size;

static int width_of(const tg_tensor *t, bool in_panels) {
    return (int)(in_panels ? tg_ceil_div(tg_cols(t), PANEL) * PANEL
                           : tg_power_of_two_above(tg_cols(t), PANEL));
}

static bool fits(attention_tile t, const attention_size *size, const tg_target *target) {
    if (size->has_block_mask && (TG_MASK_BLOCK % t.m != 0 || TG_MASK_BLOCK % t.n != 0))
        return false;
    int bytes = size->element_bytes * (t.m * size->d + DEPTH * t.n * (size->d + size->dv));
    return bytes + (size->is_chained ? t.m * OUTBOX_BYTES_PER_ROW : 0) + TGI_BARRIER_BYTES <=
           target->shared_bytes;
}

static attention_tile likeliest(const attention_size *size, const tg_target *target) {
    bool is_wide = size->dv > 128;
    if (!size->is_chained) {
        /* Exact f32 needs no whole warpgroup, and its unrolled products are slow to compile. */
        attention_tile t =
            size->element_bytes == 4
                ? (attention_tile){32, 16}
                : (attention_tile){64, is_wide || size->loads_scores || size->d > MOST_HEAD_SIZE ? 32 : 64};
        attention_tile tall = {128, size->d == PANEL && size->dv == PANEL ? 64 : 48};
        if (size->has_tall_warps && fits(tall, size, target))
            return tall;
        while (t.m > 16 && !fits(t, size, target))
            *(t.n > 32 / size->element_bytes ? &t.n : &t.m) /= 2;
        return t;
    }
    if (size->loads_scores)
        return (attention_tile){128, is_wide ? 32 : size->loads_lightly ? 128 : 64};
    if (size->d == PANEL && size->dv == PANEL && !size->stores_itself && !size->is_reordered)
        return (attention_tile){192, 128}; /* the softmax takes as long as the products */
    bool is_widest = is_wide || size->d > (size->has_block_mask ? 128 : 192);
    return (attention_tile){128, is_widest ? 64 : size->d > 128 ? 96 : 128};
}

static bool has_registers(attention_tile t, const attention_size *size) {
    int scores = (size->loads_scores ? 5 : 3) * t.n / 4, strips = size->has_tall_warps ? t.m / 64 : 1;
    return strips * (scores + size->dv / 2) <= (t.m == 192 ? 128 : SUM_REGISTERS);
}

static attention_tile choose_tile(tg_planner *planner, const attention_size *size) {
    static const attention_tile others[] = {{128, 128}, {128, 160}, {192, 128}, {192, 96}, {192, 64},
                                            {128, 96},  {128, 64},  {64, 128},  {64, 64},  {64, 32}};
    const tg_target *target = tg_planner_target(planner);
    attention_tile offers[TG_MAX_CONFIGS] = {likeliest(size, target)};
    int count = 1;
    for (const attention_tile *t = others; t < others + sizeof others / sizeof *others; t++) {
        bool is_possible = size->is_chained || (size->element_bytes == 2 && t->m <= 128 && t->n <= 64);
        if (is_possible && (t->m != offers[0].m || t->n != offers[0].n) && fits(*t, size, target) &&
            has_registers(*t, size))
            offers[count++] = *t;
    }
    tg_config configs[TG_MAX_CONFIGS];
    for (int i = 0; i < count; i++)
        tgi_format(configs[i].name, sizeof configs[i].name, "%d queries, %d keys", offers[i].m, offers[i].n);
    return offers[tg_choose_config(planner, configs, count)];
}

/* [B, Hkv, rows, cols] as [B, Hkv, group, rows, cols], which has a slice for each head of q. */
static void repeat_heads(tg_tensor *t, int64_t group) {
    for (int axis = t->rank++; axis > 2; axis--) {
        t->shape[axis] = t->shape[axis - 1];
        t->stride[axis] = t->stride[axis - 1];
    }
    t->shape[2] = group;
    t->stride[2] = 0;
}

/* As many heads as have their keys and values in the L2 together, each half of which keeps its own copy. */
static int64_t section_of(const tg_target *target, const tg_tensor *k, const tg_tensor *v, int64_t keys) {
    int64_t bytes = keys * (tg_cols(k) + tg_cols(v)) * (int64_t)tg_dtype_size(k->dtype);
    int64_t heads = k->shape[0] * k->shape[1], fit = target->l2_bytes / 3 / (bytes + 1);
    return tg_ceil_div(heads, tg_ceil_div(heads, fit > 1 ? fit : 1)) * k->shape[2];
}

static tg_status check_views(const tg_kernel *kernel, tg_tensor *const *views) {
    const tg_tensor *q = views[0], *k = views[1], *v = views[2];
    if (q->rank != 4 || k->rank != 4 || v->rank != 4 || views[3]->rank != 4)
        return tg_fail(TG_ERR_ARGUMENT, "kernel %s: attention's q, k, v and o need rank 4", kernel->name);
    if (k->shape[1] == 0 ? q->shape[1] != 0 : q->shape[1] % k->shape[1] != 0)
        return tg_fail(TG_ERR_SHAPE, "q has %lld heads; expected a multiple of the %lld of k and v",
                       (long long)q->shape[1], (long long)k->shape[1]);
    if (tg_cols(q) > MOST_HEAD_SIZE || tg_cols(v) > MOST_HEAD_SIZE)
        return tg_fail(TG_ERR_SHAPE, "the head sizes are D = %lld and Dv = %lld; the limit is %d",
                       (long long)tg_cols(q), (long long)tg_cols(v), MOST_HEAD_SIZE);
    return TG_OK;
}

/* Each view of the scores' size must go by load_fragments. With wide heads, it must be the only other view.
 */
static bool loads_lightly(const tgi_tiling *tiling, const attention_size *size) {
    for (int i = 4; i < tiling->view_count; i++) {
        const tg_tensor *t = tiling->views[i];
        tg_layout layout = tg_layout_of(t, false);
        bool is_narrow = t->dtype == TG_BOOL || tg_dtype_size(t->dtype) == 2;
        if (t->rank > 2 && tg_cols(t) > 1 && !(is_narrow && layout.aligned && layout.order == TG_ORDER_ROWS))
            return false;
    }
    return !size->stores_itself && size->d <= 128 && (size->dv == PANEL || tiling->view_count == 5);
}

static tg_launch gpu_launch(tg_planner *planner, const tg_kernel *kernel, tgi_tiling *tiling,
                            const tg_attention_hints *hints) {
    const tg_tensor *q = tiling->views[0], *k = tiling->views[1], *v = tiling->views[2];
    bool own_threads = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC;
    attention_size size = {.element_bytes = (int)tg_dtype_size(q->dtype),
                           .loads_scores = hints->loads_scores || hints->drops,
                           .is_reordered = hints->key_run != 0,
                           .has_block_mask = hints->has_block_mask != 0};
    bool has_runs = hints->key_run % LEAST_RUN == 0;
    int tail = hints->has_tails ? PANEL : 0;
    bool is_fetched = tgi_fetches_rows(q) && tgi_fetches_rows(k) && tgi_fetches_rows(v) &&
                      (!tail || (tgi_fetches_rows(tiling->views[4]) && tgi_fetches_rows(tiling->views[5])));
    size.is_chained = own_threads && tg_planner_target(planner)->arch == 90 && size.element_bytes == 2 &&
                      has_runs && k->dtype == q->dtype && is_fetched;
    size.stores_itself = !tgi_goes_in_pieces(tiling->views[3]);
    size.d = width_of(q, size.is_chained) + tail;
    size.dv = width_of(v, size.is_chained);
    size.loads_lightly = !hints->drops && loads_lightly(tiling, &size);
    bool is_packed = hints->blocks_beyond > 0; /* finding its sequence takes a block some registers */
    size.has_tall_warps = own_threads && tg_planner_target(planner)->arch != 90 && size.element_bytes == 2 &&
                          !size.loads_scores && !size.is_reordered && !is_packed && !size.stores_itself &&
                          size.d <= 128 && size.dv <= 128 && q->shape[2] > 64 && is_fetched && !tail &&
                          k->dtype == q->dtype;
    attention_tile t = choose_tile(planner, &size);
    tgi_stage(tgi_arg_of(tiling, 0), t.m, size.d - tail);
    int lines = t.n;
    while (hints->key_run % lines != 0 || t.n % lines != 0)
        lines--;
    if (size.is_chained || !hints->key_run) { /* else the threads gather them */
        tgi_stage(tgi_arg_of(tiling, 1), lines, size.d - tail);
        tgi_stage(tgi_arg_of(tiling, 2), lines, size.dv);
    }
    if (tail) {
        tgi_stage(tgi_arg_of(tiling, 4), t.m, tail);
        tgi_stage(tgi_arg_of(tiling, 5), lines, tail);
    }
    tgi_arg_of(tiling, 3)->is_result = size.is_chained;
    tg_launch launch = {.kernel = kernel, .tile = {t.m, t.n, size.d, size.dv}};
    if (own_threads) {
        launch.map = TG_MAP_MMA;
        launch.threads = size.has_tall_warps ? 128 : 2 * t.m;
        launch.stages = DEPTH;
        launch.blocks_per_sm = 1;
    }
    return launch;
}

tg_status tg_plan_attention(tg_planner *planner, const tg_kernel *kernel, const tg_attention_hints *hints,
                            const tg_arg *args) {
    tgi_tiling tiling;
    tg_attention_hints given = hints ? *hints : (tg_attention_hints){0};
    if (given.has_block_mask)
        given.key_run = TG_MASK_BLOCK;
    TG_TRY(tgi_tiling_start(&tiling, kernel, args, given.has_tails ? 6 : 4));
    TG_TRY(check_views(kernel, tiling.views));
    tg_tensor *q = tiling.views[0], *k = tiling.views[1], *v = tiling.views[2];
    if (tg_rows(q) == 0)
        return TG_OK;
    if (given.has_tails && (tg_cols(tiling.views[4]) > PANEL || tg_cols(q) > MOST_HEAD_SIZE - PANEL))
        return tg_fail(TG_ERR_SHAPE, "q has %lld columns, and its tail %lld; the limits are %d and %d",
                       (long long)tg_cols(q), (long long)tg_cols(tiling.views[4]), MOST_HEAD_SIZE - PANEL,
                       PANEL);
    int64_t seen = given.has_block_mask ? k->shape[2] / MASKED_SHARE : k->shape[2];
    int64_t keys = given.keys ? given.keys : seen, group = q->shape[1] / k->shape[1];
    repeat_heads(k, group);
    repeat_heads(v, group);
    tg_launch launch = tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST
                           ? tg_host_launch(kernel)
                           : gpu_launch(planner, kernel, &tiling, &given);
    launch.blocks = given.blocks_beyond ? q->shape[2] / launch.tile[0] + given.blocks_beyond
                                        : tg_ceil_div(q->shape[2], launch.tile[0]);
    launch.slices = tg_slice_count(q);
    launch.section = section_of(tg_planner_target(planner), k, v, keys);
    return tg_record(planner, &launch, tiling.args);
}
