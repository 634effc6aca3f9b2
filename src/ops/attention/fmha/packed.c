#include "attention/fmha/packed.h"

#include "attention/fmha/dropout/dropout.h"
#include "common/offsets.h"

#include <math.h>

enum { Q, K, V, Q_STARTS, K_STARTS };

static tgi_offsets offsets_of(const tg_problem *whole, int starts) {
    return (tgi_offsets){whole->in[starts], tg_dim(whole, starts == Q_STARTS ? "Tq" : "Tk")};
}

static tgi_range rows_of(const tg_tensor *starts, int64_t sequence) {
    return (tgi_range){(int64_t)tg_get(starts, sequence), (int64_t)tg_get(starts, sequence + 1)};
}

typedef struct sequence_rows {
    tgi_range queries, keys;
} sequence_rows;

/* Of the sequence that has this row of q. A row in none has no keys. */
static sequence_rows sequence_at(const tg_problem *whole, int64_t query) {
    for (int64_t sequence = 0; sequence + 1 < whole->in[Q_STARTS]->shape[0]; sequence++) {
        tgi_range queries = rows_of(whole->in[Q_STARTS], sequence);
        if (query >= queries.first && query < queries.end)
            return (sequence_rows){queries, rows_of(whole->in[K_STARTS], sequence)};
    }
    return (sequence_rows){.queries = {query, query + 1}};
}

/* Returns lse. */
static double attend(const tg_problem *whole, const tgi_packed_parts *parts, int64_t query, int64_t head,
                     const tg_tensor *o) {
    const tg_tensor *const *in = whole->in;
    int64_t heads = in[Q]->shape[1], kv_heads = in[K]->shape[1], kv_head = head / (heads / kv_heads);
    sequence_rows own = sequence_at(whole, query);
    int64_t queries = own.queries.end - own.queries.first, keys = own.keys.end - own.keys.first;
    tgi_scoring rule = tgi_scoring_of(whole);
    tgi_range seen = tgi_visible_keys(&rule, query - own.queries.first, queries, keys);
    tgi_dropout dropout = tgi_dropout_of(whole);
    tgi_weight_matrix weights = {
        tgi_weights_before(whole, own.queries.first) + (uint64_t)(head * queries * keys), (uint64_t)keys};
    tg_tensor q = tg_line(in[Q], query * heads + head);
    tg_softmax row = tgi_row_start(parts->sinks, head, 0);
    for (int64_t key = own.keys.first + seen.first; key < own.keys.first + seen.end; key++) {
        tg_tensor k = tg_line(in[K], key * kv_heads + kv_head), v = tg_line(in[V], key * kv_heads + kv_head);
        double dot = tg_dot(&q, &k);
        if (parts->q_tail) {
            tg_tensor q_tail = tg_line(parts->q_tail, query * heads + head),
                      k_tail = tg_line(parts->k_tail, key);
            dot += tg_dot(&q_tail, &k_tail);
        }
        tgi_softmax_add_scaled(
            &row, tgi_score(&parts->rule, dot), &v,
            tgi_dropout_factor(&dropout, weights, query - own.queries.first, key - own.keys.first));
    }
    return tg_softmax_finish(&row, o);
}

void tgi_packed_reference(const tg_problem *p, const tgi_packed_parts *parts) {
    int64_t queries = tg_dim(p, "Tq"), heads = tg_dim(p, "Hq");
    bool is_bad = tgi_are_bad_offsets(offsets_of(tg_whole(p), Q_STARTS)) ||
                  tgi_are_bad_offsets(offsets_of(tg_whole(p), K_STARTS));
    const tg_softmax spoilt = tg_softmax_start(NAN);
    for (int64_t query = 0; query < queries; query++) {
        for (int64_t head = 0; head < heads; head++) {
            tg_tensor o = tg_line(p->out[0], query * heads + head);
            double lse = is_bad ? tg_softmax_finish(&spoilt, &o)
                                : attend(tg_whole(p), parts, tgi_in_whole(p, "Tq", query),
                                         tgi_in_whole(p, "Hq", head), &o);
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

void tgi_fill_packed_starts(const tg_problem *p, const tg_tensor *starts, uint64_t seed) {
    (void)seed;
    const char *all = starts->data == p->in[Q_STARTS]->data ? "Tq" : "Tk";
    for (int64_t sequence = 0; sequence < starts->shape[0]; sequence++)
        tg_set(starts, sequence, (double)test_start(p, all, sequence));
}

/* The lengths are on the device, so this counts those of the test data. */
double tgi_packed_flops(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    double pairs = 0;
    for (int64_t s = 0, count = tg_dim(p, "B"); s < count; s++)
        pairs += tgi_visible_pairs(&rule, test_start(p, "Tq", s + 1) - test_start(p, "Tq", s),
                                   test_start(p, "Tk", s + 1) - test_start(p, "Tk", s));
    return 2 * pairs * (double)tg_dim(p, "Hq") * (double)(tg_dim(p, "D") + tg_dim(p, "R") + tg_dim(p, "Dv"));
}

tg_tensor tgi_as_batch(const tg_tensor *packed) {
    tg_tensor batch = *packed;
    batch.rank++;
    batch.shape[0] = 1, batch.shape[2] = packed->shape[0], batch.shape[3] = packed->shape[2];
    batch.stride[0] = 0, batch.stride[2] = packed->stride[0], batch.stride[3] = packed->stride[2];
    return batch;
}

tg_status tgi_plan_packed_check(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_offset_check(planner, offsets_of(p, Q_STARTS), offsets_of(p, K_STARTS), p->out[0],
                                 p->out[1]);
}
