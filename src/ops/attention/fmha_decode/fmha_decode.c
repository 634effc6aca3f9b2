#include "attention/fmha_decode/fmha_decode.h"

#include <math.h>

enum { MOST_TOKENS = 8 };

static tgi_scoring scoring(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    rule.causality = TGI_BOTTOM_RIGHT;
    return rule;
}

/* A key's row of k and of v, or -1 if the table names no page for it. */
static int64_t cache_row(const tg_problem *whole, int64_t batch, int64_t kv_head, int64_t key) {
    const int64_t *shape = whole->in[K]->shape;
    double page =
        whole->in[PAGE_TABLE] ? tg_get_at(whole->in[PAGE_TABLE], batch, key / shape[2]) : (double)batch;
    return page >= 0 && page < (double)shape[0]
               ? ((int64_t)page * shape[1] + kv_head) * shape[2] + key % shape[2]
               : -1;
}

/* Returns lse. */
static double attend(const tg_problem *whole, int64_t batch, int64_t head, int64_t token,
                     const tg_tensor *o) {
    const tg_tensor *const *in = whole->in;
    int64_t heads = in[Q]->shape[1], tokens = in[Q]->shape[2], kv_head = head / (heads / in[K]->shape[1]);
    int64_t length = tgi_key_count(in[KV_LENS], batch, cache_capacity(whole));
    tgi_scoring rule = scoring(whole);
    tgi_range seen = tgi_visible_keys(&rule, token, tokens, length);
    tg_tensor q = tg_line(in[Q], (batch * heads + head) * tokens + token);
    tg_softmax row = tgi_row_start(in[SINKS], head, length);
    for (int64_t key = tgi_visible_keys(&rule, 0, tokens, length).first; key < length; key++) {
        int64_t at = cache_row(whole, batch, kv_head, key);
        if (at < 0) {
            row.total = NAN;
        } else if (key >= seen.first && key < seen.end) {
            tg_tensor k = tg_line(in[K], at), v = tg_line(in[V], at);
            tg_softmax_add(&row, tgi_score(&rule, tg_dot(&q, &k) * tgi_cache_scale(in[K_SCALE], kv_head)),
                           &v);
        }
    }
    tgi_scale_values(&row, tgi_cache_scale(in[V_SCALE], kv_head));
    return tg_softmax_finish(&row, o);
}

static void reference(const tg_problem *p) {
    int64_t heads = tg_dim(p, "Hq"), tokens = tg_dim(p, "Sq");
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++) {
        tg_tensor o = tg_line(p->out[0], row);
        double lse = attend(tg_whole(p), tgi_in_whole(p, "B", row / tokens / heads),
                            tgi_in_whole(p, "Hq", row / tokens % heads), row % tokens, &o);
        if (p->out[1])
            tg_set(p->out[1], row, lse);
    }
}

static tg_status check(const tg_problem *p) {
    long long tokens = tg_dim(p, "Sq"), entries = tg_dim(p, "P"), page_size = tg_dim(p, "page_size");
    if (tokens > MOST_TOKENS)
        return tg_fail(TG_ERR_SHAPE,
                       "q has %lld new tokens; the limit is %d, and fmha and fmha_paged take more", tokens,
                       MOST_TOKENS);
    if ((double)entries * (double)page_size > 0x1p40)
        return tg_fail(TG_ERR_SHAPE,
                       "a sequence has room for %lld pages of %lld keys; the limit is 2^40 keys", entries,
                       page_size);
    TG_TRY(tgi_check_cache(p->in[Q], p->in[K], p->in[V]));
    return tg_attention_check(p);
}

static tg_tolerance error(const tg_problem *p, int output) {
    return tgi_cache_error(p, &p->in[K_SCALE], cache_capacity(p), output);
}

static double flops(const tg_problem *p) {
    tgi_scoring rule = scoring(p);
    return 2 * (double)tg_dim(p, "B") * (double)tg_dim(p, "Hq") *
           tgi_visible_pairs(&rule, tg_dim(p, "Sq"), cache_capacity(p)) *
           (double)(tg_dim(p, "D") + tg_dim(p, "Dv"));
}

static void fill_lengths(const tg_problem *p, const tg_tensor *kv_lens, uint64_t seed) {
    tgi_fill_lengths(kv_lens, cache_capacity(p), seed);
}

TG_OP(fmha_decode,
      .doc = "Causal fmha for up to 8 new tokens, which are the last of a sequence's kv_lens[b] keys. With a "
             "page table, key j "
             "is slot j % page_size of page page_table[b, j / page_size]. Slots and entries that no new "
             "token sees may hold anything. "
             "Any other entry that names no page, or a length that is negative or past the capacity, makes "
             "its sequence's results NaN." TGI_CACHE_RULE,
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", TG_FP8S, "q",
                  .when_given = {"page_table", "[pages, Hkv, page_size, D]"}},
                 {"v", "[B, Hkv, Sk, Dv]", TG_FP8S, "k",
                  .when_given = {"page_table", "[pages, Hkv, page_size, Dv]"}},
                 {"kv_lens", "[B]", TG_INDICES, .optional = true, .fill = fill_lengths},
                 {"page_table", "[B, P]", TG_INDICES, .optional = true, .fill = tgi_fill_page_table},
                 {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true},
                 TGI_CACHE_SCALES},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"},
                  {"lse", "[B, Hq, Sq]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_SCALE_ATTR, TGI_WINDOW_ATTR, TGI_SOFT_CAP_ATTR}, .check = check, .reference = reference,
      .splits = "B Hq,Hkv", .independent = "B Hq", .error = error, .flops = flops,
      .cases = TG_LINES(
          "B=2 Hq=4 Hkv=2 Sq=2 D=40 Dv=32 page_table=1 pages=7 page_size=16 P=3 kv_lens=1 sinks=1 lse=1",
          "B=1 Hq=3 Hkv=1 Sq=3 D=13 Dv=7 page_table=1 pages=9 page_size=5 P=8 kv_lens=1 sinks=1 lse=1",
          "dtype=bf16 B=5 Hq=8 Hkv=2 Sq=1 Sk=1,700 D=128 Dv=128 kv_lens=1 lse=1",
          "dtype=bf16 B=5 Hq=8 Hkv=2 Sq=1 Sk=1,700 D=128 Dv=128 kv_lens=1 window=150 lse=1",
          "dtype=bf16 B=1 Hq=1 Hkv=1 Sq=1 Sk=9000 D=64 Dv=64",
          ("dtype=f16 B=5 Hq=6 Hkv=2 Sq=4 D=64 Dv=64 page_table.dtype=i64 pages=30 page_size=48,128 P=5 "
           "kv_lens.dtype=i64"),
          ("dtype=f16 B=5 Hq=6 Hkv=2 Sq=4 D=64 Dv=64 page_table.dtype=i64 pages=30 page_size=48,128 P=5 "
           "kv_lens.dtype=i64 window=100"),
          "dtype=bf16 B=1 Hq=9 Hkv=1 Sq=8 Sk=300 D=256 Dv=256 soft_cap=2 sinks.dtype=f32",
          "dtype=bf16 B=2 Hq=4 Hkv=1 Sq=5 Sk=3,260 D=192 Dv=128 scale=-0.1 lse=1",
          "dtype=f32 B=1 Hq=2 Hkv=1 Sq=1 Sk=300 D=256 Dv=256 window=270 soft_cap=2",
          ("dtype=bf16 B=5 Hq=8 Hkv=2 Sq=1,3 D=128 Dv=128 page_table=1 pages=90 page_size=16 P=20 kv_lens=1 "
           "window=250 k.dtype=e4m3 k_scale=1 v_scale=1"),
          "dtype=f16 B=1 Hq=3 Hkv=1 Sq=8 Sk=700 D=80 Dv=192 k.dtype=e5m2 k_scale.shape=scalar soft_cap=2"),
      .large_cases = TG_LINES(
          "dtype=bf16 B=71280 Hq=2 Hkv=2 Sq=1 Sk=3 D=64 Dv=64",
          "dtype=bf16 B=4 Hq=8 Hkv=8 Sq=1 D=128 Dv=128 page_table=1 pages=131100 page_size=16 P=512"),
      .added = "k_scale v_scale");
