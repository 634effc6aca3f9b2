/* The reference and the tolerance that attention ops share. */
#include <math.h>
#include <tilegym/attention.h>

enum { MOST_HEAD_SIZE = 256, SAMPLED_ELEMENTS = 1 << 16, LARGE_PRIME = 1000000007, LONG_ROW = 32 };

tg_status tg_attention_check(const tg_problem *p) {
    long long heads = tg_dim(p, "Hq"), kv_heads = tg_dim(p, "Hkv"), d = tg_dim(p, "D"), dv = tg_dim(p, "Dv");
    if (kv_heads == 0 ? heads != 0 : heads % kv_heads != 0)
        return tg_fail(TG_ERR_SHAPE, "q has %lld heads; expected a multiple of the %lld of k and v", heads,
                       kv_heads);
    if (d > MOST_HEAD_SIZE || dv > MOST_HEAD_SIZE)
        return tg_fail(TG_ERR_SHAPE, "the head sizes are D = %lld and Dv = %lld; the limit is %d", d, dv,
                       MOST_HEAD_SIZE);
    return TG_OK;
}

double tg_attention_scale(const tg_problem *p) {
    return tg_attr_given(p, "scale") ? tg_attr_float(p, "scale") : 1 / sqrt(fmax(1, (double)tg_dim(p, "D")));
}

tg_tensor tg_line(const tg_tensor *tensor, int64_t row) {
    int last = tensor->rank - 1;
    tg_tensor line = {.dtype = tensor->dtype,
                      .device = tensor->device,
                      .rank = 1,
                      .shape = {tensor->shape[last]},
                      .stride = {tensor->stride[last]}};
    int64_t offset = 0;
    for (int axis = last - 1; axis >= 0; row /= tensor->shape[axis--])
        offset += row % tensor->shape[axis] * tensor->stride[axis];
    if (line.shape[0] > 0)
        line.data = (char *)tensor->data + offset * (int64_t)tg_dtype_size(tensor->dtype);
    return line;
}

double tg_dot(const tg_tensor *line, const tg_tensor *other_line) {
    double sum = 0;
    for (int64_t i = 0; i < line->shape[0]; i++)
        sum += tg_get(line, i) * tg_get(other_line, i);
    return sum;
}

tg_softmax tg_softmax_start(double sink) {
    return (tg_softmax){.top = sink, .total = isnan(sink) ? NAN : (double)(sink != -INFINITY)};
}

void tg_softmax_add(tg_softmax *row, double score, const tg_tensor *value_line) {
    if (score == -INFINITY)
        return;
    double top = fmax(row->top, score), fade = exp(row->top - top), weight = exp(score - top);
    row->top = top;
    row->total = row->total * fade + weight;
    for (int64_t i = 0; i < value_line->shape[0] && i < TG_MAX_VALUE_WIDTH; i++)
        row->sum[i] = row->sum[i] * fade + weight * tg_get(value_line, i);
}

double tg_softmax_finish(const tg_softmax *row, const tg_tensor *o_line) {
    for (int64_t i = 0; i < o_line->shape[0]; i++)
        tg_set(o_line, i, row->total == 0 ? 0 : i < TG_MAX_VALUE_WIDTH ? row->sum[i] / row->total : NAN);
    return row->top + log(row->total);
}

/* Returns lse. */
static double attend(const tg_problem *whole, tg_score_function *score, tg_attention_pair at,
                     const tg_tensor *o) {
    const tg_tensor *q = whole->in[0], *k = whole->in[1], *v = whole->in[2];
    int64_t slice = at.batch * q->shape[1] + at.head,
            first_key = slice * k->shape[1] / q->shape[1] * k->shape[2];
    tg_tensor query = tg_line(q, slice * q->shape[2] + at.query);
    tg_softmax row = tg_softmax_start(-INFINITY);
    for (at.key = 0; at.key < k->shape[2]; at.key++) {
        tg_tensor key = tg_line(k, first_key + at.key), value = tg_line(v, first_key + at.key);
        tg_softmax_add(&row, score(whole, at, tg_dot(&query, &key)), &value);
    }
    return tg_softmax_finish(&row, o);
}

void tg_attention_reference(const tg_problem *p, tg_score_function *score) {
    int64_t heads = p->out[0]->shape[1], queries = p->out[0]->shape[2];
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++) {
        tg_attention_pair at = {.batch = tg_dim_start(p, "B") + row / queries / heads,
                                .head = tg_dim_start(p, "Hq") + row / queries % heads,
                                .query = tg_dim_start(p, "Sq") + row % queries};
        tg_tensor o = tg_line(p->out[0], row);
        double lse = attend(tg_whole(p), score, at, &o);
        if (p->out[1])
            tg_set(p->out[1], row, lse);
    }
}

double tg_largest(const tg_tensor *tensor) {
    double largest = 0;
    int64_t rows = tg_rows(tensor), samples = SAMPLED_ELEMENTS / (tg_cols(tensor) + 1);
    for (int64_t n = 0; n < rows && n < samples; n++) {
        tg_tensor line = tg_line(tensor, rows <= samples ? n : n * LARGE_PRIME % rows);
        for (int64_t i = 0; i < line.shape[0]; i++) {
            double size = fabs(tg_get(&line, i));
            largest = isfinite(size) && size > largest ? size : largest;
        }
    }
    return largest;
}

double tg_score_error(const tg_tensor *q, const tg_tensor *k, double scale, double soft_cap) {
    /* The terms' signs are random, and a typical element of k is a quarter of the largest. */
    double depth = (double)tg_cols(q), size = fabs(scale) * sqrt(depth) * tg_largest(q) * tg_largest(k) / 4;
    /* With 16-bit operands, the cap may use the GPU's own tanh, which has 11 bits. */
    double capping = fmin(soft_cap, size) * (q->dtype == TG_F32 ? 0x1p-22 : 0x1p-11);
    return size * tg_mma_error(depth) / 4 + capping;
}

tg_tolerance tg_softmax_error(double score_error, const tg_tensor *v, int64_t keys, int output) {
    /* An absolute error in a score is a relative one in its weight. */
    double weight_error = score_error + tg_mma_error((double)keys);
    if (output == 1)
        return (tg_tolerance){tg_sum_error(1), weight_error};
    /* Each weight is also rounded to v's type. The errors are independent, so their sum stays within a few
     * times one of them, relative to the row. A short row says too little about its size, and gets the
     * bound. */
    weight_error += tg_unit_roundoff(v->dtype);
    return tg_cols(v) < LONG_ROW ? (tg_tolerance){.absolute = weight_error * tg_largest(v)}
                                 : (tg_tolerance){.relative = 4 * weight_error};
}

tg_tolerance tg_attention_error(const tg_problem *p, int output) {
    double soft_cap = tg_attr_given(p, "soft_cap") ? tg_attr_float(p, "soft_cap") : 0;
    return tg_softmax_error(tg_score_error(p->in[0], p->in[1], tg_attention_scale(p), soft_cap), p->in[2],
                            tg_dim(p, "Sk"), output);
}
