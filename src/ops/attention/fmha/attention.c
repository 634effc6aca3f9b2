#include "attention/fmha/attention.h"

#include <math.h>

enum { MAX_HEAD_SIZE = 256, SAMPLED_ELEMENTS = 1 << 16, LARGE_PRIME = 1000000007, LONG_ROW = 32 };

tgi_scoring tgi_scoring_of(const tg_problem *p) {
    double scale = tg_attr_float(p, "scale"), soft_cap = tg_attr_float(p, "soft_cap");
    tgi_causality aligned = tg_attr_int(p, "align") ? TGI_TOP_LEFT : TGI_BOTTOM_RIGHT;
    return (tgi_scoring){.scale =
                             tg_attr_given(p, "scale") ? scale : 1 / sqrt(fmax(1, (double)tg_dim(p, "D"))),
                         .soft_cap = soft_cap > 0 ? soft_cap : 0,
                         .capping = !(soft_cap > 0)             ? TGI_UNCAPPED
                                    : p->in[0]->dtype == TG_F32 ? TGI_EXACTLY
                                                                : TGI_ROUGHLY,
                         .window = tg_attr_int(p, "window"),
                         .causality = tg_attr_int(p, "causal") ? aligned : TGI_NOT_CAUSAL};
}

tg_status tgi_check_heads(const tg_problem *p) {
    long long heads = tg_dim(p, "Hq"), kv_heads = tg_dim(p, "Hkv"), d = tg_dim(p, "D"), dv = tg_dim(p, "Dv");
    if (kv_heads == 0 ? heads != 0 : heads % kv_heads != 0)
        return tg_fail(TG_ERR_SHAPE, "q has %lld heads; expected a multiple of the %lld of k and v", heads,
                       kv_heads);
    if (d > MAX_HEAD_SIZE || dv > MAX_HEAD_SIZE)
        return tg_fail(TG_ERR_SHAPE, "the head sizes are D = %lld and Dv = %lld; the limit is %d", d, dv,
                       MAX_HEAD_SIZE);
    return TG_OK;
}

tg_status tgi_check_fmha(const tg_problem *p) {
    if (tg_attr_int(p, "window") && !tg_attr_int(p, "causal"))
        return tg_fail(TG_ERR_ARGUMENT, "window is %lld, which needs causal",
                       (long long)tg_attr_int(p, "window"));
    return tgi_check_heads(p);
}

static int64_t clamp(int64_t value, int64_t most) {
    return value < 0 || most < 0 ? 0 : value < most ? value : most;
}

tgi_range tgi_visible_keys(const tgi_scoring *rule, int64_t query, int64_t queries, int64_t keys) {
    if (rule->causality == TGI_NOT_CAUSAL)
        return (tgi_range){0, keys};
    int64_t end = query + 1 + (rule->causality == TGI_BOTTOM_RIGHT ? keys - queries : 0);
    return (tgi_range){rule->window ? clamp(end - rule->window, keys) : 0, clamp(end, keys)};
}

double tgi_visible_pairs(const tgi_scoring *rule, int64_t queries, int64_t keys) {
    double pairs = 0;
    for (int64_t query = 0; query < queries; query++) {
        tgi_range seen = tgi_visible_keys(rule, query, queries, keys);
        pairs += (double)(seen.end - seen.first);
    }
    return pairs;
}

int64_t tgi_key_count(const tg_tensor *kv_lens, int64_t batch, int64_t capacity) {
    double length = kv_lens ? tg_get(kv_lens, batch) : (double)capacity;
    return length >= 0 && length <= (double)capacity ? (int64_t)length : -1;
}

tg_tensor tgi_line(const tg_tensor *tensor, int64_t row) {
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

double tgi_dot(const tg_tensor *line, const tg_tensor *other_line) {
    double sum = 0;
    for (int64_t i = 0; i < line->shape[0]; i++)
        sum += tg_get(line, i) * tg_get(other_line, i);
    return sum;
}

double tgi_score(const tgi_scoring *rule, double dot) {
    return rule->soft_cap > 0 ? rule->soft_cap * tanh(rule->scale * dot / rule->soft_cap) : rule->scale * dot;
}

double tgi_masked(double score, const tg_tensor *mask, int64_t row, int64_t key) {
    if (!mask)
        return score;
    double value = tg_get_at(mask, row, key);
    if (mask->dtype == TG_BOOL)
        return value != 0 ? score : -INFINITY;
    return value == -INFINITY ? value : score + value;
}

tgi_attention_row tgi_row_start(const tg_tensor *sinks, int64_t head) {
    double sink = sinks ? tg_get(sinks, head) : -INFINITY;
    return (tgi_attention_row){.top = sink, .total = sink != -INFINITY};
}

void tgi_row_add(tgi_attention_row *row, double score, const tg_tensor *value_line) {
    if (score == -INFINITY)
        return;
    double top = fmax(row->top, score), fade = exp(row->top - top), weight = exp(score - top);
    row->top = top;
    row->total = row->total * fade + weight;
    for (int64_t i = 0; i < value_line->shape[0]; i++)
        row->sum[i] = row->sum[i] * fade + weight * tg_get(value_line, i);
}

double tgi_row_finish(const tgi_attention_row *row, const tg_tensor *o_line) {
    for (int64_t i = 0; i < o_line->shape[0]; i++)
        tg_set(o_line, i, row->total == 0 ? 0 : row->sum[i] / row->total);
    return row->top + log(row->total);
}

double tgi_largest(const tg_tensor *tensor) {
    double largest = 0;
    int64_t rows = tg_rows(tensor), samples = SAMPLED_ELEMENTS / (tg_cols(tensor) + 1);
    for (int64_t n = 0; n < rows && n < samples; n++) {
        tg_tensor line = tgi_line(tensor, rows <= samples ? n : n * LARGE_PRIME % rows);
        for (int64_t i = 0; i < line.shape[0]; i++) {
            double size = fabs(tg_get(&line, i));
            largest = isfinite(size) && size > largest ? size : largest;
        }
    }
    return largest;
}

double tgi_unit_roundoff(tg_dtype dtype) {
    return dtype == TG_BF16 ? 0x1p-8 : dtype == TG_F16 ? 0x1p-11 : 0x1p-24;
}

double tgi_score_error(const tgi_scoring *rule, const tg_tensor *q, const tg_tensor *k) {
    /* The terms' signs are random, and a typical element of k is a quarter of the largest. */
    double depth = (double)tg_cols(q),
           size = fabs(rule->scale) * sqrt(depth) * tgi_largest(q) * tgi_largest(k) / 4;
    /* With 16-bit operands, the cap may use the GPU's own tanh, which has 11 bits. */
    double capping = fmin(rule->soft_cap, size) * (q->dtype == TG_F32 ? 0x1p-22 : 0x1p-11);
    return size * tg_mma_error(depth) / 4 + capping;
}

tg_tolerance tgi_attention_error(const tgi_scoring *rule, const tg_tensor *q, const tg_tensor *k,
                                 const tg_tensor *v, int64_t keys, int output) {
    /* An absolute error in a score is a relative one in its weight. */
    double weight_error = tgi_score_error(rule, q, k) + tg_mma_error((double)keys);
    if (output == 1)
        return (tg_tolerance){tg_sum_error(1), weight_error};
    /* Each weight is also rounded to v's type. The errors are independent, so their sum stays within a few
     * times one of them, relative to the row. A short row says too little about its size, and gets the
     * bound. */
    weight_error += tgi_unit_roundoff(v->dtype);
    return tg_cols(v) < LONG_ROW ? (tg_tolerance){.absolute = weight_error * tgi_largest(v)}
                                 : (tg_tolerance){.relative = 4 * weight_error};
}

void tgi_fill_lengths(const tg_tensor *kv_lens, int64_t capacity, uint64_t seed) {
    for (int64_t batch = 0; batch < kv_lens->shape[0]; batch++) {
        int64_t some = (int64_t)((seed % 1009 + (uint64_t)batch * 37) % (uint64_t)(capacity / 2 + 1));
        const int64_t lengths[] = {capacity - some, capacity, (capacity > 0) + some / 4, 0,
                                   capacity / 2 + some};
        tg_set(kv_lens, batch, (double)lengths[batch % 5]);
    }
}
