/* All that comes between the projection of new tokens and attention over a KV cache. */
#include "attention/fmha_decode/cache.h"
#include "common/family.h"

#include <tilegym/tiling.h>

enum { Q, K, V, COS, SIN, K_CACHE, V_CACHE, KV_LENS, PAGE_TABLE, K_SCALE, V_SCALE };

static tg_status check(const tg_problem *p) {
    long long tokens = tg_dim(p, "S"), room = tg_dim(p, "Sk");
    if (tokens > room)
        return tg_fail(TG_ERR_SHAPE, "there are S = %lld new tokens, but %s only Sk = %lld positions", tokens,
                       p->in[PAGE_TABLE] ? "cos and sin have" : "the cache has", room);
    return tgi_check_cache(p->in[Q], p->in[K_CACHE], p->in[V_CACHE]);
}

/* Without a table, each sequence is one page. The position is -1 for a token outside the cache. */
typedef struct place {
    int64_t position, page, slot;
} place;

static place place_of(const tg_problem *whole, int64_t sequence, int64_t token) {
    const tg_tensor *table = whole->in[PAGE_TABLE];
    int64_t pages = whole->in[K_CACHE]->shape[0], page_size = whole->in[K_CACHE]->shape[2];
    double position = tg_get(whole->in[KV_LENS], sequence) - (double)(tg_dim(whole, "S") - token);
    double room = fmin((double)tg_dim(whole, "Sk"), (double)page_size * (double)(table ? tg_cols(table) : 1));
    if (position < 0 || position >= room)
        return (place){-1, -1, -1};
    int64_t at = (int64_t)position;
    double page = table ? tg_get_at(table, sequence, at / page_size) : (double)sequence;
    return page >= 0 && page < (double)pages ? (place){at, (int64_t)page, at % page_size}
                                             : (place){-1, -1, -1};
}

static void rotate(const tg_problem *p, const tg_tensor *x, int64_t row, int64_t position, const tg_tensor *y,
                   int64_t y_row, double scale) {
    for (int64_t col = 0, half = tg_cols(x) / 2; col < half; col++) {
        double low = tg_get_at(x, row, col), high = tg_get_at(x, row, half + col);
        double cosine = position < 0 ? NAN : tg_get_at(p->in[COS], position, col);
        double sine = position < 0 ? NAN : tg_get_at(p->in[SIN], position, col);
        tg_set_at(y, y_row, col, (low * cosine - high * sine) / scale);
        tg_set_at(y, y_row, half + col, (high * cosine + low * sine) / scale);
    }
}

/* Any sequence of the whole problem may write to a slice's pages. */
static void append(const tg_problem *p, int64_t sequence, int64_t token) {
    const tg_problem *whole = tg_whole(p);
    const tg_tensor *k = whole->in[K], *keys = p->out[1], *values = p->out[2];
    place to = place_of(whole, sequence, token);
    int64_t page = to.page - (p->in[PAGE_TABLE] ? 0 : tg_dim_start(p, "B"));
    for (int64_t head = 0; page >= 0 && page < keys->shape[0] && head < keys->shape[1]; head++) {
        int64_t whole_head = tg_dim_start(p, "Hkv") + head;
        int64_t row = (sequence * k->shape[1] + whole_head) * k->shape[2] + token;
        int64_t slot = (page * keys->shape[1] + head) * keys->shape[2] + to.slot;
        rotate(whole, k, row, to.position, keys, slot, tgi_cache_scale(whole->in[K_SCALE], whole_head));
        for (int64_t col = 0; col < tg_cols(values); col++)
            tg_set_at(values, slot, col,
                      tg_get_at(whole->in[V], row, col) / tgi_cache_scale(whole->in[V_SCALE], whole_head));
    }
}

static void reference(const tg_problem *p) {
    const tg_tensor *q = p->in[Q], *keys = p->out[1], *values = p->out[2];
    int64_t tokens = tg_dim(p, "S");
    for (int64_t row = 0, rows = tg_rows(q); row < rows; row++) {
        int64_t sequence = tg_dim_start(p, "B") + row / tokens / q->shape[1];
        rotate(p, q, row, place_of(tg_whole(p), sequence, row % tokens).position, p->out[0], row, 1);
    }
    for (int64_t i = 0, count = keys->data == p->in[K_CACHE]->data ? 0 : tg_element_count(keys); i < count;
         i++) {
        tg_set(keys, i, tg_get(p->in[K_CACHE], i));
        tg_set(values, i, tg_get(p->in[V_CACHE], i));
    }
    for (int64_t i = 0; i < tg_dim(tg_whole(p), "B") * tokens; i++)
        append(p, i / tokens, i % tokens);
}

/* The second sequence's first token, and the third's last, fall outside the cache. */
static void fill_lengths(const tg_problem *p, const tg_tensor *lengths, uint64_t seed) {
    int64_t tokens = tg_dim(p, "S");
    tgi_fill_indices(lengths, tg_dim(p, "Sk") - tokens + 1, seed);
    for (int64_t b = 0; b < lengths->shape[0]; b++)
        tg_set(lengths, b, tg_get(lengths, b) + (double)tokens);
}

/* Scattered by a prime stride. No page is named twice, since two tokens could then race for a slot. */
static void fill_table(const tg_problem *p, const tg_tensor *table, uint64_t seed) {
    int64_t pages = tg_dim(p, "pages");
    for (int64_t i = 0; i < tg_element_count(table); i++)
        tg_set(table, i, i < pages ? (double)(((int64_t)(seed % 1009) + i * 1000000007) % pages) : -1);
}

/* Most of the cache and of the tables is left alone. */
static double bytes(const tg_problem *p) {
    return 2.0 * (double)(tg_element_count(p->in[Q]) + 2 * tg_element_count(p->in[K])) *
           (double)tg_dtype_size(p->in[Q]->dtype);
}

#define CACHE(model)                                                                                         \
    "[B, Hkv, Sk, 2R]", TG_FP8S, model, .when_given = {"page_table", "[pages, Hkv, page_size, 2R]"}

TG_OP(rope_append,
      .doc = "Rotates q and k as rope does, and writes k and v into a KV cache. The new tokens are the last "
             "S of a sequence's kv_lens[b], as in fmha_decode. Row j of cos and sin holds position j's R "
             "angles, which turn column i with column R + i. With a page table, position j is slot "
             "j % page_size of page page_table[b, j / page_size], and no two new tokens may have one slot. A "
             "token whose position is outside the cache or the angles, or whose entry names no page, is not "
             "stored, and its q is NaN." TGI_CACHE_RULE " What lies past fp8's range is stored as its end.",
      .inputs = {{"q", "[B, Hq, S, 2R]", TG_FLOATS},
                 {"k", "[B, Hkv, S, 2R]", .like = "q"},
                 {"v", "[B, Hkv, S, 2R]", .like = "q"},
                 {"cos", "[Sk, R]", TG_TYPE(TG_F32), "q"},
                 {"sin", "[Sk, R]", TG_TYPE(TG_F32), "q"},
                 {"k_cache", CACHE("q")},
                 {"v_cache", CACHE("k_cache")},
                 {"kv_lens", "[B]", TG_INDICES, .fill = fill_lengths},
                 {"page_table", "[B, P]", TG_INDICES, .optional = true, .fill = fill_table},
                 TGI_CACHE_SCALES},
      .outputs = {{"q_out", "[B, Hq, S, 2R]", .like = "q", .in_place = "q"},
                  {"k_cache_out", CACHE("k_cache"), .in_place = "k_cache", .in_place_only = true},
                  {"v_cache_out", CACHE("v_cache"), .in_place = "v_cache", .in_place_only = true}},
      .check = check, .reference = reference, .independent = "B Hq Hkv", .error = tgi_elementwise_error,
      .bytes = bytes,
      .cases =
          TG_LINES("B=4 Hq=3 Hkv=2 S=2 Sk=5 R=32,3",
                   "dtype=bf16 B=1 Hq=35 Hkv=9 S=1,4 Sk=4 R=72 cos.dtype=f32 sin.dtype=f32 kv_lens.dtype=i64",
                   "B=4 Hq=3 Hkv=2 S=3 Sk=14 R=32,3 page_table=1 pages=11 page_size=4 P=3",
                   "dtype=bf16 B=4 Hq=3 Hkv=2 S=2 Sk=5 R=32,3 k_cache.dtype=e4m3 k_scale=1 v_scale=1"),
      .large_cases = TG_LINES("dtype=bf16 B=129 Hq=8 Hkv=8 S=2 Sk=16384 R=64"),
      .added = "page_table k_scale v_scale");

TG_TILE_KERNEL(rope_append);

static tg_launch gpu_launch(int64_t half, int run) {
    enum { THREADS = 128 };
    int cols = half <= 32 ? 32 : 64;
    return (tg_launch){.kernel = &rope_append_kernel,
                       .tile = {THREADS * (run == 1 ? 8 : 2 * run) / cols, cols},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .threads_per_row = tg_min(32, cols / run),
                       .run = run};
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    enum { HALVES = 12 };
    const tg_tensor *operands[] = {p->in[Q], p->out[0], p->in[K], p->out[1], p->in[V], p->out[2]};
    int64_t half = tg_dim(p, "R");
    bool apart = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC &&
                 tg_dim(p, "B") * tg_dim(p, "S") <= tg_planner_target(planner)->sm_count;
    tg_arg args[TG_MAX_ARGS] = {[HALVES] = tg_arg_view(p->in[COS]),   tg_arg_view(p->in[SIN]),
                                tg_arg_index_view(p->in[KV_LENS]),    tg_arg_index_view(p->in[PAGE_TABLE]),
                                tg_arg_int(tg_dim(p, "S")),           tg_arg_int(p->in[K_CACHE]->shape[0]),
                                tg_arg_int(p->in[K_CACHE]->shape[2]), tg_arg_column(p->in[K_SCALE]),
                                tg_arg_column(p->in[V_SCALE]),        tg_arg_const(apart)};
    tg_tensor *views[HALVES];
    for (int i = 0; i < HALVES; i++) {
        tg_tensor whole = tg_swap_axes(operands[i / 2], 1, 2),
                  part = tg_narrow(&whole, -1, i % 2 * half, half);
        args[i] = tg_arg_view(&part);
        views[i] = &args[i].tensor;
    }
    tg_launch launch = tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST
                           ? tg_host_launch(&rope_append_kernel)
                           : gpu_launch(half, tg_run_length(views, HALVES));
    launch.slices = tg_slice_count(views[0]);
    int64_t heads = tg_dim(p, "Hq") > 2 * tg_dim(p, "Hkv") ? tg_dim(p, "Hq") : 2 * tg_dim(p, "Hkv");
    int64_t tiles = tg_ceil_div(heads, launch.tile[0]) * tg_ceil_div(half, launch.tile[1]);
    launch.blocks = launch.slices > 0 ? (apart ? 3 : 1) * tiles : 0;
    return tg_record(planner, &launch, args);
}

TG_TILE_IMPL(rope_append, .plan = plan);
