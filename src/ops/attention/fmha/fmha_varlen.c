#include "attention/fmha/call.h"
#include "common/offsets.h"

#include <math.h>

enum { Q, K, V, Q_STARTS, K_STARTS, SINKS };

static tgi_offsets offsets_of(const tg_problem *whole, int starts) {
    return (tgi_offsets){whole->in[starts], tg_dim(whole, starts == Q_STARTS ? "Tq" : "Tk")};
}

static tgi_range rows_of(const tg_tensor *starts, int64_t sequence) {
    return (tgi_range){(int64_t)tg_get(starts, sequence), (int64_t)tg_get(starts, sequence + 1)};
}

/* The rows of k and v that a row of q sees. */
static tgi_range keys_of(const tg_problem *whole, int64_t query) {
    tgi_scoring rule = tgi_scoring_of(whole);
    for (int64_t sequence = 0; sequence + 1 < whole->in[Q_STARTS]->shape[0]; sequence++) {
        tgi_range queries = rows_of(whole->in[Q_STARTS], sequence);
        if (query < queries.first || query >= queries.end)
            continue;
        tgi_range keys = rows_of(whole->in[K_STARTS], sequence);
        tgi_range seen = tgi_visible_keys(&rule, query - queries.first, queries.end - queries.first,
                                          keys.end - keys.first);
        return (tgi_range){keys.first + seen.first, keys.first + seen.end};
    }
    return (tgi_range){0, 0};
}

/* Returns lse. */
static double attend(const tg_problem *whole, int64_t query, int64_t head, const tg_tensor *o) {
    const tg_tensor *const *in = whole->in;
    int64_t heads = in[Q]->shape[1], kv_heads = in[K]->shape[1], kv_head = head / (heads / kv_heads);
    tgi_scoring rule = tgi_scoring_of(whole);
    tgi_range seen = keys_of(whole, query);
    tg_tensor q = tg_line(in[Q], query * heads + head);
    tg_softmax row = tgi_row_start(in[SINKS], head, 0);
    for (int64_t key = seen.first; key < seen.end; key++) {
        tg_tensor k = tg_line(in[K], key * kv_heads + kv_head), v = tg_line(in[V], key * kv_heads + kv_head);
        tg_softmax_add(&row, tgi_score(&rule, tg_dot(&q, &k)), &v);
    }
    return tg_softmax_finish(&row, o);
}

static void reference(const tg_problem *p) {
    int64_t queries = tg_dim(p, "Tq"), heads = tg_dim(p, "Hq");
    bool is_bad = tgi_are_bad_offsets(offsets_of(tg_whole(p), Q_STARTS)) ||
                  tgi_are_bad_offsets(offsets_of(tg_whole(p), K_STARTS));
    const tg_softmax spoilt = tg_softmax_start(NAN);
    for (int64_t query = 0; query < queries; query++) {
        for (int64_t head = 0; head < heads; head++) {
            tg_tensor o = tg_line(p->out[0], query * heads + head);
            double lse =
                is_bad ? tg_softmax_finish(&spoilt, &o)
                       : attend(tg_whole(p), tgi_in_whole(p, "Tq", query), tgi_in_whole(p, "Hq", head), &o);
            if (p->out[1])
                tg_set_at(p->out[1], head, query, lse);
        }
    }
}

/* Where test data has a sequence start, as a share of the rows. The lengths are uneven, and every fifth is
 * zero. An odd number of sequences leaves rows over at both ends. */
static double start_share(int64_t sequence, int64_t count) {
    int64_t at = sequence % 5 == 2 && sequence < count ? sequence - 1 : sequence;
    double jitter = at > 0 && at < count ? fmod((double)at * 0.618, 0.7) : 0, margin = count % 2 ? 0.05 : 0;
    return margin + (1 - 2 * margin) * ((double)at - jitter) / fmax(1, (double)count);
}

static int64_t test_start(const tg_problem *p, const char *all, int64_t sequence) {
    return llround(start_share(sequence, tg_dim(p, "B")) * (double)tg_dim(p, all));
}

static void fill_starts(const tg_problem *p, const tg_tensor *starts, uint64_t seed) {
    (void)seed;
    const char *all = starts->data == p->in[Q_STARTS]->data ? "Tq" : "Tk";
    for (int64_t sequence = 0; sequence < starts->shape[0]; sequence++)
        tg_set(starts, sequence, (double)test_start(p, all, sequence));
}

/* The lengths are on the device, so this counts those of the test data. */
static double flops(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    double pairs = 0;
    for (int64_t s = 0, count = tg_dim(p, "B"); s < count; s++)
        pairs += tgi_visible_pairs(&rule, test_start(p, "Tq", s + 1) - test_start(p, "Tq", s),
                                   test_start(p, "Tk", s + 1) - test_start(p, "Tk", s));
    return 2 * pairs * (double)tg_dim(p, "Hq") * (double)(tg_dim(p, "D") + tg_dim(p, "Dv"));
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
               {"cu_seqlens_q", "[B+1]", TG_INDICES, .fill = fill_starts},
               {"cu_seqlens_k", "[B+1]", TG_INDICES, .fill = fill_starts},
               {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true}},
    .outputs = {{"o", "[Tq, Hq, Dv]", .like = "q"}, {"lse", "[Hq, Tq]", TG_TYPE(TG_F32), .optional = true}},
    .attrs = {TGI_FMHA_ATTRS,
              {"max_seqlen_q", TG_ATTR_INT, .max = 0x1p40,
               .doc = "The most queries in a sequence; 0 if unknown. It guides the order of the work, and "
                      "never changes the result."}},
    .check = tgi_check_fmha, .reference = reference, .backward = "fmha_varlen_backward", .splits = "Hq,Hkv",
    .independent = "Tq Hq", .error = error, .flops = flops,
    .cases = TG_LINES("B=3 Tq=40 Tk=56 Hq=2 Hkv=1 D=40 Dv=32 causal=1 sinks=1 lse=1",
                      "B=3 Tq=40 Tk=56 Hq=2 Hkv=1 D=40 Dv=32 causal=1 sinks=1 lse=1 align=top_left scale=0.3",
                      "dtype=bf16 B=4,7 Tq=900 Tk=1300 Hq=4 Hkv=2 D=128 Dv=128 causal=0,1 max_seqlen_q=400",
                      ("dtype=f16 B=30 Tq=3000 Tk=2500 Hq=6 Hkv=6 D=64 Dv=64 causal=1 window=70 soft_cap=2 "
                       "cu_seqlens_k.dtype=i64")),
    .large_cases = TG_LINES("dtype=bf16 B=4096 Tq=131080 Tk=8192 Hq=128 Hkv=1 D=128 Dv=128"));

/* [T, H, ...] as [1, H, T, ...]. */
static tg_tensor as_batch(const tg_tensor *packed) {
    tg_tensor batch = *packed;
    batch.rank++;
    batch.shape[0] = 1, batch.shape[2] = packed->shape[0], batch.shape[3] = packed->shape[2];
    batch.stride[0] = 0, batch.stride[2] = packed->stride[0], batch.stride[3] = packed->stride[2];
    return batch;
}

static tgi_fmha describe(const tg_problem *p) {
    tg_tensor q = as_batch(p->in[Q]), k = as_batch(p->in[K]), v = as_batch(p->in[V]), o = as_batch(p->out[0]);
    tg_tensor lse = {0};
    if (p->out[1]) {
        tg_tensor by_row = tg_swap_axes(p->out[1], 0, 1);
        lse = as_batch(&by_row);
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
    return tgi_plan_offset_check(planner, offsets_of(p, Q_STARTS), offsets_of(p, K_STARTS), p->out[0],
                                 p->out[1]);
}

TG_TILE_IMPL(fmha_varlen, .plan = plan);
