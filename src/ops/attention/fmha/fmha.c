#include "attention/fmha/call.h"

enum { Q, K, V, MASK, SINKS, KV_LENS };

/* Returns lse. */
static double attend(const tg_problem *whole, int64_t q_row, const tg_tensor *o) {
    const tg_tensor *const *in = whole->in;
    int64_t heads = in[Q]->shape[1], queries = in[Q]->shape[2], capacity = in[K]->shape[2];
    int64_t slice = q_row / queries, k_row = slice / (heads / in[K]->shape[1]) * capacity;
    tgi_scoring rule = tgi_scoring_of(whole);
    tgi_dropout dropout = tgi_dropout_of(whole);
    int64_t keys = tgi_key_count(in[KV_LENS], slice / heads, capacity);
    tgi_range seen = tgi_visible_keys(&rule, q_row % queries, queries, keys);
    tg_tensor q = tg_line(in[Q], q_row);
    tg_softmax row = tgi_row_start(in[SINKS], slice % heads, keys);
    for (int64_t key = seen.first; key < seen.end; key++) {
        tg_tensor k = tg_line(in[K], k_row + key), v = tg_line(in[V], k_row + key);
        tgi_softmax_add_scaled(&row, tgi_masked(tgi_score(&rule, tg_dot(&q, &k)), in[MASK], q_row, key), &v,
                               tgi_dropout_factor_at(&dropout, in[Q], in[K], q_row, key));
    }
    return tg_softmax_finish(&row, o);
}

static void reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++) {
        tg_tensor o = tg_line(p->out[0], row);
        double lse = attend(tg_whole(p), tgi_whole_row(p, "Hq", "Sq", row), &o);
        if (p->out[1])
            tg_set(p->out[1], row, lse);
    }
}

static double flops(const tg_problem *p) {
    return 2 * tgi_fmha_pairs(p) * (double)(tg_dim(p, "D") + tg_dim(p, "Dv"));
}

TG_OP(fmha,
      .doc =
          "o = softmax(scores) v, where a score is scale * q.k, then capped, then masked. Each Hq / Hkv "
          "neighbouring heads of q share one of k and v. "
          "A bool mask is true where a query attends, and any other is added. kv_lens[b] stands for Sk; "
          "one that is negative or above Sk makes its sequence's results NaN. "
          "A sink is one more score, with no value. lse is the natural log of the denominator. A query "
          "with no key gives zeros. dropout acts on the weights after the softmax, and leaves lse as it is.",
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", .like = "q"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "q"},
                 TGI_FMHA_OPTIONS},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"},
                  {"lse", "[B, Hq, Sq]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_FMHA_ATTRS, TGI_DROPOUT_ATTRS}, .check = tgi_check_fmha, .reference = reference,
      .backward = "fmha_backward; fmha_mask_backward", .splits = "B Hq,Hkv", .independent = "B Hq Sq",
      .error = tg_attention_error, .flops = flops,
      .cases = TG_LINES(
          "B=2 Hq=2 Hkv=1 Sq=16 Sk=24 D=40 Dv=32 causal=1 sinks=1 kv_lens=1 lse=1",
          "B=1 Hq=3 Hkv=3 Sq=19 Sk=35 D=13 Dv=7 mask=1 sinks=1 kv_lens=1 lse=1",
          "dtype=bf16 B=1 Hq=4 Hkv=2 Sq=300 Sk=200,700 D=128 Dv=128 causal=0,1",
          "dtype=f16 B=5 Hq=2 Hkv=1 Sq=450 Sk=600 D=64 Dv=64 causal=1 align=bottom_right,top_left kv_lens=1 "
          "lse=1",
          "dtype=f16 B=5 Hq=2 Hkv=1 Sq=450 Sk=600 D=64 Dv=64 causal=1 align=bottom_right,top_left window=150 "
          "kv_lens=1 lse=1",
          "dtype=bf16 B=1 Hq=2 Hkv=2 Sq=257 Sk=257 D=256 Dv=256 causal=1 soft_cap=2 sinks=1 sinks.dtype=f32",
          "dtype=bf16 B=2 Hq=2 Hkv=2 Sq=130 Sk=260 D=192 Dv=128 scale=-0.1,0.1 mask.dtype=bool "
          "mask.shape=2x1x130x260",
          "dtype=bf16 B=1 Hq=2 Hkv=1 Sq=130 Sk=336 D=128 Dv=128 mask.dtype=bool,bf16 mask.shape=130x336",
          "dtype=f16 B=2 Hq=1 Hkv=1 Sq=70 Sk=208 D=64 Dv=64 mask.dtype=bool,f16 lse=1",
          "dtype=f32 B=1 Hq=1 Hkv=1 Sq=70 Sk=140 D=256 Dv=256 causal=1 window=9 soft_cap=2",
          "dtype=bf16 B=9 Hq=40 Hkv=8 Sq=140 Sk=140 D=128 Dv=128 causal=1",
          "dtype=bf16 B=2 Hq=2 Hkv=1 Sq=140 Sk=150 D=128 Dv=128 causal=1 dropout=0.3 seed=-12345678901 "
          "offset=1 lse=1"),
      .large_cases = TG_LINES("dtype=bf16 B=2 Hq=71280 Hkv=71280 Sq=3 Sk=3 D=64 Dv=64",
                              "dtype=bf16 B=33 Hq=128 Hkv=1 Sq=4096 Sk=40 D=128 Dv=128"),
      .added = "offset dropout");

static tgi_fmha describe(const tg_problem *p) {
    tgi_fmha f = tgi_fmha_of(p, p->in, p->out[0], p->out[1]);
    f.mask = tgi_grouped(p, p->in[MASK]);
    f.sinks = p->in[SINKS];
    f.kv_lens = p->in[KV_LENS];
    return f;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_fmha f = describe(p);
    return tgi_plan_fmha(planner, &f);
}

TG_TILE_IMPL(fmha, .plan = plan);
