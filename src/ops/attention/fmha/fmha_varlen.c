#include "attention/fmha/call.h"
#include "attention/fmha/packed.h"

enum { Q, K, V, Q_STARTS, K_STARTS, SINKS };

static void reference(const tg_problem *p) {
    tgi_packed_reference(p, &(tgi_packed_parts){tgi_scoring_of(p), .sinks = tg_whole(p)->in[SINKS]});
}

static tg_tolerance error(const tg_problem *p, int output) {
    return tgi_attention_error(p, tg_dim(p, "Tk"), output);
}

TG_OP(
    fmha_varlen,
    .doc = "fmha over packed sequences: sequence b has rows cu_seqlens_q[b] to cu_seqlens_q[b+1] of q, and "
           "the like of k and v. "
           "An offset that is negative, past the rows or below the one before it makes all results NaN. A "
           "row of q in no "
           "sequence sees no key.",
    .inputs = {{"q", "[Tq, Hq, D]", TG_FLOATS},
               {"k", "[Tk, Hkv, D]", .like = "q"},
               {"v", "[Tk, Hkv, Dv]", .like = "q"},
               {"cu_seqlens_q", "[B+1]", TG_INDICES, .fill = tgi_fill_packed_starts},
               {"cu_seqlens_k", "[B+1]", TG_INDICES, .fill = tgi_fill_packed_starts},
               {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true},
               TGI_DROPOUT_OFFSET},
    .outputs = {{"o", "[Tq, Hq, Dv]", .like = "q"}, {"lse", "[Hq, Tq]", TG_TYPE(TG_F32), .optional = true}},
    .attrs = {TGI_FMHA_ATTRS,
              {"max_seqlen_q", TG_ATTR_INT, .max = 0x1p40,
               .doc = "The most queries in a sequence; 0 if unknown. It guides the order of the work, and "
                      "never changes the result."},
              TGI_DROPOUT_ATTRS},
    .check = tgi_check_fmha, .reference = reference, .backward = "fmha_varlen_backward", .splits = "Hq,Hkv",
    .independent = "Tq Hq", .error = error, .flops = tgi_packed_flops,
    .cases = TG_LINES("B=3 Tq=40 Tk=56 Hq=2 Hkv=1 D=40 Dv=32 causal=1 sinks=1 lse=1",
                      "B=3 Tq=40 Tk=56 Hq=2 Hkv=1 D=40 Dv=32 causal=1 sinks=1 lse=1 align=top_left scale=0.3",
                      "dtype=bf16 B=4,7 Tq=900 Tk=1300 Hq=4 Hkv=2 D=128 Dv=128 causal=0,1 max_seqlen_q=400",
                      ("dtype=f16 B=30 Tq=3000 Tk=2500 Hq=6 Hkv=6 D=64 Dv=64 causal=1 window=70 soft_cap=2 "
                       "cu_seqlens_k.dtype=i64"),
                      "dtype=bf16 B=3 Tq=200 Tk=230 Hq=2 Hkv=1 D=64 Dv=64 dropout=0.3 seed=5 offset=1"),
    .large_cases = TG_LINES("dtype=bf16 B=4096 Tq=131080 Tk=8192 Hq=128 Hkv=1 D=128 Dv=128"),
    .added = "offset dropout");

static tgi_fmha describe(const tg_problem *p) {
    tg_tensor q = tgi_as_batch(p->in[Q]), k = tgi_as_batch(p->in[K]), v = tgi_as_batch(p->in[V]),
              o = tgi_as_batch(p->out[0]);
    tg_tensor lse = {0};
    if (p->out[1]) {
        tg_tensor by_row = tg_swap_axes(p->out[1], 0, 1);
        lse = tgi_as_batch(&by_row);
    }
    tgi_fmha f = tgi_fmha_of(p, (const tg_tensor *[]){&q, &k, &v}, &o, tgi_present(&lse));
    f.sinks = p->in[SINKS];
    f.q_starts = p->in[Q_STARTS];
    f.k_starts = p->in[K_STARTS];
    int64_t mean = tg_dim(p, "Tk") / f.k_starts->shape[0] + 1, hint = tg_attr_int(p, "max_seqlen_q");
    f.longest = hint > mean ? hint : mean;
    return f;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_fmha f = describe(p);
    TG_TRY(tgi_plan_fmha(planner, &f));
    return tgi_plan_packed_check(planner, p);
}

TG_TILE_IMPL(fmha_varlen, .plan = plan);
