/* With weights w = exp(score - lse) and delta = grad.o, a score's gradient is w * (grad.v - delta).
 * Dropout acts on grad.v, and on the weights that make dv. */
#include "attention/fmha/backward.h"

#include <math.h>

enum { MAX_HEAD_SIZE = 256, MOST_EXACT_FILL = 1 << 21, LONG_ROW = 32, KEY_RUN = 16 };

/* One query of the whole problem. */
typedef struct query {
    const tg_problem *whole;
    const tgi_scoring *rule;
    int64_t row, first_key_row; /* in q, and in k */
    int64_t keys;               /* as tgi_key_count gives it */
    tgi_range seen;
    tg_tensor q, grad;
    tgi_dropout dropout;      /* from weigh(), as are the rest */
    double delta, top, total; /* a weight is exp(score - top) / total */
} query;

static query query_at(const tg_problem *whole, const tgi_scoring *rule, int64_t row) {
    const tg_tensor *const *in = whole->in;
    int64_t heads = in[TGI_Q]->shape[1], queries = in[TGI_Q]->shape[2], capacity = in[TGI_K]->shape[2];
    int64_t slice = row / queries, keys = tgi_key_count(in[TGI_KV_LENS], slice / heads, capacity);
    return (query){whole,
                   rule,
                   row,
                   slice / (heads / in[TGI_K]->shape[1]) * capacity,
                   keys,
                   tgi_visible_keys(rule, row % queries, queries, keys),
                   tg_line(in[TGI_Q], row),
                   .grad = tg_line(in[TGI_GRAD], row)};
}

static double unmasked_score(const query *at, int64_t key) {
    tg_tensor k = tg_line(at->whole->in[TGI_K], at->first_key_row + key);
    return tgi_score(at->rule, tg_dot(&at->q, &k));
}

static tg_softmax sink_of(const query *at) {
    const int64_t *shape = at->whole->in[TGI_Q]->shape;
    return tgi_row_start(at->whole->in[TGI_SINKS], at->row / shape[2] % shape[1], at->keys);
}

static const tg_tensor no_values = {.rank = 1};

static tg_softmax softmax_of(const query *at) {
    tg_softmax sum = sink_of(at);
    for (int64_t key = at->seen.first; key < at->seen.end; key++)
        tg_softmax_add(&sum, tgi_masked(unmasked_score(at, key), at->whole->in[TGI_MASK], at->row, key),
                       &no_values);
    return sum;
}

static void weigh(query *at) {
    tg_tensor o = tg_line(at->whole->in[TGI_O], at->row);
    at->dropout = tgi_dropout_of(at->whole);
    at->delta = tg_dot(&at->grad, &o);
    at->top = tg_get(at->whole->in[TGI_LSE], at->row);
    at->total = at->keys < 0 ? NAN : 1;
    if (at->keys >= 0 && isfinite(at->top) && fabs(at->top) >= tgi_coarse_lse(at->whole)) {
        tg_softmax sum = softmax_of(at);
        at->top = sum.top;
        at->total = sum.total;
    }
}

static double weight_of(const query *at, double score) {
    return (score == -INFINITY ? 0 : exp(score - at->top)) / at->total;
}

typedef struct pair {
    bool is_seen;
    double weight, dot_gradient; /* the latter is that of q.k */
    double factor;               /* dropout's */
} pair;

/* A factor of a pair that is seen is 0 only by rounding, so it leaves an infinity as it is. */
static double weighted(double factor, double value) {
    return factor == 0 && isinf(value) ? value : factor * value;
}

static pair pair_of(const query *at, int64_t key) {
    tg_tensor v = tg_line(at->whole->in[TGI_V], at->first_key_row + key);
    double score = unmasked_score(at, key), cap = at->rule->soft_cap;
    double masked = tgi_masked(score, at->whole->in[TGI_MASK], at->row, key), weight = weight_of(at, masked);
    double slope = cap > 0 ? 1 - score / cap * score / cap : 1;
    double factor =
        tgi_dropout_factor_at(&at->dropout, at->whole->in[TGI_Q], at->whole->in[TGI_K], at->row, key);
    double along = factor == 0 ? 0 : factor * tg_dot(&at->grad, &v);
    return (pair){masked != -INFINITY, weight, weighted(weight * slope, along - at->delta) * at->rule->scale,
                  factor};
}

static void add_line(double *sum, double factor, const tg_tensor *line) {
    for (int64_t i = 0; i < line->shape[0]; i++)
        sum[i] += factor * tg_get(line, i);
}

static void set_line(const tg_tensor *tensor, int64_t row, const double *values, bool is_bad) {
    for (int64_t i = 0; i < tg_cols(tensor); i++)
        tg_set_at(tensor, row, i, is_bad ? NAN : values[i]);
}

static void reference_dq(const tg_problem *p, const tgi_scoring *rule) {
    for (int64_t row = 0; row < tg_rows(p->out[TGI_DQ]); row++) {
        query at = query_at(tg_whole(p), rule, tgi_whole_row(p, "Hq", "Sq", row));
        weigh(&at);
        double sum[MAX_HEAD_SIZE] = {0};
        for (int64_t key = at.seen.first; key < at.seen.end; key++) {
            tg_tensor k = tg_line(at.whole->in[TGI_K], at.first_key_row + key);
            pair both = pair_of(&at, key);
            if (both.is_seen)
                add_line(sum, both.dot_gradient, &k);
        }
        set_line(p->out[TGI_DQ], row, sum, at.keys < 0);
    }
}

/* For up to KEY_RUN rows of one head, so that each query is weighed once for them all. */
static void reference_dk_dv(const tg_problem *p, const tgi_scoring *rule, int64_t first_row, int64_t count) {
    const tg_problem *whole = tg_whole(p);
    int64_t key_row = tgi_whole_row(p, "Hkv", "Sk", first_row), capacity = tg_dim(whole, "Sk"),
            kv_heads = tg_dim(whole, "Hkv");
    int64_t slice = key_row / capacity, first = key_row % capacity,
            queries = tg_dim(whole, "Hq") / kv_heads * tg_dim(whole, "Sq");
    double dk[KEY_RUN][MAX_HEAD_SIZE] = {0}, dv[KEY_RUN][MAX_HEAD_SIZE] = {0};
    for (int64_t n = 0; n < queries; n++) {
        query at = query_at(whole, rule, slice * queries + n);
        if (first + count <= at.seen.first || first >= at.seen.end)
            continue;
        weigh(&at);
        for (int64_t key = first > at.seen.first ? first : at.seen.first;
             key < first + count && key < at.seen.end; key++) {
            pair both = pair_of(&at, key);
            if (both.is_seen) {
                add_line(dk[key - first], both.dot_gradient, &at.q);
                for (int64_t i = 0; both.factor != 0 && i < at.grad.shape[0]; i++)
                    dv[key - first][i] += weighted(both.weight * both.factor, tg_get(&at.grad, i));
            }
        }
    }
    bool is_bad = tgi_key_count(whole->in[TGI_KV_LENS], slice / kv_heads, capacity) < 0;
    for (int64_t i = 0; i < count; i++) {
        set_line(p->out[TGI_DK], first_row + i, dk[i], is_bad);
        set_line(p->out[TGI_DV], first_row + i, dv[i], is_bad);
    }
}

double tgi_sink_gradient(const tg_problem *whole, int64_t head) {
    tgi_scoring rule = tgi_scoring_of(whole);
    int64_t batches = tg_dim(whole, "B"), heads = tg_dim(whole, "Hq"), queries = tg_dim(whole, "Sq");
    double sum = 0;
    for (int64_t n = 0; n < batches * queries; n++) {
        query at = query_at(whole, &rule, (n / queries * heads + head) * queries + n % queries);
        weigh(&at);
        sum -= weight_of(&at, tg_get(whole->in[TGI_SINKS], head)) * at.delta;
    }
    return sum;
}

static void reference(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    reference_dq(p, &rule);
    for (int64_t row = 0, keys = tg_dim(p, "Sk"), count; row < tg_rows(p->out[TGI_DK]); row += count) {
        count = keys - row % keys < KEY_RUN ? keys - row % keys : KEY_RUN;
        reference_dk_dv(p, &rule, row, count);
    }
    for (int64_t head = 0; p->out[TGI_DSINKS] && head < tg_dim(p, "Hq"); head++)
        tg_set(p->out[TGI_DSINKS], head, tgi_sink_gradient(tg_whole(p), tgi_in_whole(p, "Hq", head)));
}

static tg_status check(const tg_problem *p) {
    if (p->out[TGI_DSINKS] && !p->in[TGI_SINKS])
        return tg_fail(TG_ERR_ARGUMENT, "output dsinks needs input sinks");
    return tgi_check_fmha(p);
}

static double flops(const tg_problem *p) {
    return 2 * tgi_fmha_pairs(p) * (double)(3 * tg_dim(p, "D") + 2 * tg_dim(p, "Dv"));
}

/* The true lse if that is quick, and else what normal data would give: the formulas hold for any lse and
 * o. */
static void fill_lse(const tg_problem *p, const tg_tensor *lse, uint64_t seed) {
    (void)seed;
    tgi_scoring rule = tgi_scoring_of(p);
    bool exact = flops(p) < 10.0 * MOST_EXACT_FILL;
    for (int64_t row = 0; row < tg_element_count(lse); row++) {
        query at = query_at(p, &rule, row);
        tg_softmax sum = exact ? softmax_of(&at) : sink_of(&at);
        if (!exact)
            tg_softmax_add(&sum, log((double)(at.seen.end - at.seen.first)) + 0.5 + tg_get(lse, row) / 4,
                           &no_values);
        tg_set(lse, row, tg_softmax_finish(&sum, &no_values));
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    const tg_problem *whole = tg_whole(p);
    const tg_tensor *const *in = whole->in;
    tgi_scoring rule = tgi_scoring_of(p);
    double queries = (double)tg_rows(in[TGI_Q]), keys = (double)tg_rows(in[TGI_K]),
           dv = (double)tg_dim(p, "Dv");
    /* grad.v - delta may cancel, so its error is absolute. A typical element is a quarter of the largest. */
    double cancelled = tg_mma_error(dv) * sqrt(dv) * tg_largest(in[TGI_GRAD]) * tg_largest(in[TGI_V]) / 16;
    if (output == TGI_DSINKS)
        return (tg_tolerance){tg_sum_error(queries), cancelled};
    double terms = (double)tg_dim(whole, "Sk") * (output == TGI_DQ ? 1 : queries / fmax(keys, 1));
    double relative = tg_unit_roundoff(in[TGI_Q]->dtype) +
                      tg_score_error(in[TGI_Q], in[TGI_K], rule.scale, rule.soft_cap) + tg_mma_error(terms);
    /* Weights and their gradients are rounded to the input type, and in f16 the small ones are subnormal. */
    double underflow = in[TGI_Q]->dtype == TG_F16 ? 0x1p-25 * sqrt(terms) : 0;
    double absolute = output == TGI_DV ? underflow * tg_largest(in[TGI_GRAD])
                                       : (underflow + cancelled) * fabs(rule.scale) *
                                             tg_largest(in[output == TGI_DQ ? TGI_K : TGI_Q]);
    if (tg_cols(p->out[output]) < LONG_ROW) /* which says too little about its own size */
        absolute += 2 * relative * tg_largest(p->out[output]);
    return (tg_tolerance){4 * relative, absolute};
}

TG_OP(fmha_backward,
      .doc = "The gradients of fmha, from its inputs, its o and lse, and the gradient of o. Keys past "
             "kv_lens get zeros. A length that is negative or above Sk makes its sequence's gradients NaN.",
      .inputs = {{"grad", "[B, Hq, Sq, Dv]", TG_FLOATS},
                 {"q", "[B, Hq, Sq, D]", .like = "grad"},
                 {"k", "[B, Hkv, Sk, D]", .like = "grad"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "grad"},
                 {"o", "[B, Hq, Sq, Dv]", .like = "grad"},
                 {"lse", "[B, Hq, Sq]", TG_TYPE(TG_F32), .fill = fill_lse},
                 TGI_FMHA_OPTIONS},
      .outputs = {{"dq", "[B, Hq, Sq, D]", .like = "grad"},
                  {"dk", "[B, Hkv, Sk, D]", .like = "grad"},
                  {"dv", "[B, Hkv, Sk, Dv]", .like = "grad"},
                  {"dsinks", "[Hq]", TG_TYPE(TG_F32), "sinks", .optional = true}},
      .attrs = {TGI_FMHA_ATTRS, TGI_DETERMINISTIC_ATTR, TGI_DROPOUT_ATTRS}, .check = check,
      .reference = reference, .splits = "B Hq,Hkv", .independent = "B Hq Sq Hkv Sk", .error = error,
      .flops = flops, .nondeterministic = true,
      .cases = TG_LINES(
          "B=2 Hq=2 Hkv=1 Sq=8 Sk=16 D=40 Dv=32 causal=1 sinks=1 kv_lens=1 dsinks=1",
          "B=1 Hq=3 Hkv=3 Sq=9 Sk=17 D=13 Dv=7 mask=1 sinks=1 kv_lens=1 dsinks=1",
          "dtype=bf16 B=1 Hq=4 Hkv=2 Sq=300 Sk=200,400 D=128 Dv=128 causal=0,1",
          "dtype=f16 B=5 Hq=2 Hkv=1 Sq=350 Sk=400 D=64 Dv=64 causal=1 align=top_left kv_lens=1",
          "dtype=f16 B=5 Hq=2 Hkv=1 Sq=350 Sk=400 D=64 Dv=64 causal=1 align=top_left window=150 kv_lens=1",
          "dtype=bf16 B=1 Hq=2 Hkv=2 Sq=150 Sk=150 D=128 Dv=128 causal=1 soft_cap=2",
          "dtype=bf16 B=5 Hq=2 Hkv=1 Sq=150 Sk=210 D=192 Dv=128 causal=1 kv_lens=1",
          "dtype=bf16 B=5 Hq=2 Hkv=1 Sq=150 Sk=210 D=192 Dv=128 causal=1 window=70 kv_lens=1",
          "dtype=bf16 B=1 Hq=1 Hkv=1 Sq=70 Sk=80 D=256 Dv=256 scale=-0.05 mask.dtype=bool",
          "dtype=f32 B=1 Hq=1 Hkv=1 Sq=5 Sk=70 D=256 Dv=256 grad.data=nan",
          "dtype=bf16 B=3 Hq=30 Hkv=30 Sq=140 Sk=140 D=128 Dv=128 causal=1",
          "dtype=bf16 B=2 Hq=2 Hkv=1 Sq=70 Sk=150 D=128 Dv=128 causal=1 dropout=0.3 seed=-5 offset=1"),
      .large_cases = TG_LINES("dtype=bf16 B=2 Hq=71280 Hkv=71280 Sq=3 Sk=3 D=64 Dv=64"),
      .added = "offset dropout");

static tg_status plan_hopper(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_backward_on_hopper(planner, p, (tgi_backward_notes){0});
}

TG_TILE_IMPL(fmha_backward, .plan = tgi_plan_backward_tiles);
TG_IMPL(fmha_backward, hopper, .plan = plan_hopper);
