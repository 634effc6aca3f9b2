#include "attention/fmha/call.h"

#include <string.h>
#include <tilegym/attention.h>
#include <tilegym/tiling.h>

enum { ROW_BYTES = 4096 }; /* of a stage of the gradients, for what it holds of each query */

void tgi_fill_kv_lens(const tg_problem *p, const tg_tensor *kv_lens, uint64_t seed) {
    tgi_fill_lengths(kv_lens, tg_dim(p, "Sk"), seed);
}

double tgi_fmha_pairs(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    return (double)tg_dim(p, "B") * (double)tg_dim(p, "Hq") *
           tgi_visible_pairs(&rule, tg_dim(p, "Sq"), tg_dim(p, "Sk"));
}

int64_t tgi_whole_row(const tg_problem *p, const char *heads, const char *rows, int64_t row) {
    int64_t slice = row / tg_dim(p, rows), batch = tgi_in_whole(p, "B", slice / tg_dim(p, heads));
    int64_t head = tgi_in_whole(p, heads, slice % tg_dim(p, heads));
    return (batch * tg_dim(tg_whole(p), heads) + head) * tg_dim(tg_whole(p), rows) +
           tgi_in_whole(p, rows, row % tg_dim(p, rows));
}

tg_tensor tgi_grouped(const tg_problem *p, const tg_tensor *tensor) {
    if (!tensor)
        return (tg_tensor){0};
    int64_t kv_heads = tg_dim(p, "Hkv"), group = kv_heads ? tg_dim(p, "Hq") / kv_heads : 0;
    const int64_t *shape = tensor->shape, *stride = tensor->stride;
    bool is_shared = shape[1] == kv_heads, has_cols = tensor->rank == 4;
    return (tg_tensor){.data = tensor->data,
                       .dtype = tensor->dtype,
                       .device = tensor->device,
                       .rank = 5,
                       .shape = {shape[0], kv_heads, group, shape[2], has_cols ? shape[3] : 1},
                       .stride = {stride[0], is_shared ? stride[1] : stride[1] * group,
                                  is_shared ? 0 : stride[1], stride[2], has_cols ? stride[3] : 1}};
}

tgi_fmha tgi_fmha_of(const tg_problem *p, const tg_tensor *const *qkv, const tg_tensor *o,
                     const tg_tensor *lse) {
    return (tgi_fmha){.q = tgi_grouped(p, qkv[0]),
                      .k = tgi_grouped(p, qkv[1]),
                      .v = tgi_grouped(p, qkv[2]),
                      .o = tgi_grouped(p, o),
                      .lse = tgi_grouped(p, lse),
                      .longest = qkv[1]->shape[2],
                      .rule = tgi_scoring_of(p),
                      .dropout = tgi_dropout_of(p)};
}

bool tgi_has_readable_rows(const tg_tensor *grouped) {
    return grouped->stride[4] == 1 && grouped->shape[4] > 1 && tg_fits_tma(grouped);
}

int tgi_head_tile(const tg_tensor *tensor) {
    return tg_cols(tensor) <= 64 ? 64 : tg_cols(tensor) <= 128 ? 128 : 256;
}

bool tgi_has_wide_tiles(const tg_planner *planner, const tgi_fmha *f) {
    return tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tg_planner_target(planner)->arch == 90 &&
           f->q.dtype != TG_F32 && tg_fits_tma(&f->q) && tg_fits_tma(&f->v);
}

int64_t tgi_section(const tg_planner *planner, int64_t heads, int64_t bytes_per_head) {
    /* Sections of equal size. Each half of the L2 keeps its own copy of what they read. */
    int64_t fit = tg_planner_target(planner)->l2_bytes / 3 / (bytes_per_head + 1);
    return heads ? tg_ceil_div(heads, tg_ceil_div(heads, fit > 1 ? fit : 1)) : 1;
}

tg_launch tgi_fmha_tile_launch(const tg_planner *planner, const tg_kernel *kernel, const tgi_fmha *f,
                               bool holds_two, int most_n) {
    tg_launch launch = {.kernel = kernel};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST) {
        memcpy(launch.tile, kernel->host_tile, sizeof launch.tile);
        return launch;
    }
    const tg_target *target = tg_planner_target(planner);
    int size = (int)tg_dtype_size(f->q.dtype), d = tgi_head_tile(&f->q), dv = tgi_head_tile(&f->v);
    /* Exact f32 needs no whole warpgroup, and its unrolled products are slow to compile. */
    int m = size == 4                                     ? 32
            : holds_two && tgi_has_wide_tiles(planner, f) ? 128
                                                          : 64,
        n = size == 4 ? 16 : most_n, stages = 2;
    int held_row = (holds_two ? d + dv : d) * size, extra = holds_two ? ROW_BYTES : 0;
    while (m > 16 && m * held_row + stages * (n * (d + dv) * size + extra) >= target->shared_bytes)
        *(n > 32 / size ? &n : &m) /= 2;
    memcpy(launch.tile, (int32_t[]){m, n, d, dv}, 4 * sizeof *launch.tile);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_MMA;
        launch.threads = 2 * m;
        launch.stages = tgi_has_wide_tiles(planner, f) ? 0 : stages;
        launch.blocks_per_sm = 1;
    }
    return launch;
}

tg_launch tgi_repair_launch(const tg_planner *planner, const tg_kernel *kernel, const tg_tensor *q,
                            const tg_tensor *v) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    return (tg_launch){.kernel = kernel,
                       .tile = {8, tg_max(tgi_head_tile(q), tgi_head_tile(v))},
                       .map = TG_MAP_ROWS,
                       .threads = 256,
                       .threads_per_row = 32};
}

TG_TILE_KERNEL(fmha);

/* [B, Hkv, group, rows, cols] as [B, heads, rows, cols] again. */
static tg_arg ungrouped(const tg_tensor *grouped, bool is_shared) {
    if (!grouped->dtype)
        return tg_arg_view(NULL);
    tg_tensor t = *grouped;
    t.rank = 4;
    t.stride[1] = is_shared || t.shape[2] == 1 ? t.stride[1] : t.stride[2];
    t.shape[1] *= is_shared ? 1 : t.shape[2];
    for (int axis = 2; axis < 4; axis++)
        t.shape[axis] = t.shape[axis + 1], t.stride[axis] = t.stride[axis + 1];
    return tg_arg_view(&t);
}

tg_status tgi_plan_fmha(tg_planner *planner, const tgi_fmha *f) {
    tg_attention_hints hints = {.blocks_beyond = f->q_starts ? f->q_starts->shape[0] + 1 : 0,
                                .keys = f->longest,
                                .loads_scores = f->mask.dtype,
                                .drops = f->dropout.is_on};
    double unit = f->rule.capping ? f->rule.soft_cap : f->rule.scale;
    bool scales_first = (f->mask.dtype && f->mask.dtype != TG_BOOL) || unit < 1e-20 || unit > 1e20;
    return tg_plan_attention(
        planner, &fmha_kernel, &hints,
        TG_ARGS(ungrouped(&f->q, false), ungrouped(&f->k, true), ungrouped(&f->v, true),
                ungrouped(&f->o, false), ungrouped(&f->lse, false), TGI_MASK_ARGS(&f->mask),
                tg_arg_view(f->sinks), tg_arg_index_view(f->kv_lens), tg_arg_index_view(f->q_starts),
                tg_arg_index_view(f->k_starts), tg_arg_int(tgi_heads(f)), TGI_SCORING_ARGS(f->rule),
                tg_arg_const(scales_first), TGI_DROPOUT_ARGS(f->dropout)));
}
