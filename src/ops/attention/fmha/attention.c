#include "attention/fmha/attention.h"

#include "attention/fmha/dropout/dropout.h"

#include <math.h>

tgi_scoring tgi_scoring_of(const tg_problem *p) {
    double soft_cap = tg_attr_float(p, "soft_cap");
    tgi_causality aligned = tg_attr_int(p, "align") ? TGI_TOP_LEFT : TGI_BOTTOM_RIGHT;
    return (tgi_scoring){.scale = tg_attention_scale(p),
                         .soft_cap = soft_cap > 0 ? soft_cap : 0,
                         .capping = !(soft_cap > 0)             ? TGI_UNCAPPED
                                    : p->in[0]->dtype == TG_F32 ? TGI_EXACTLY
                                                                : TGI_ROUGHLY,
                         .window = tg_attr_int(p, "window"),
                         .causality = tg_attr_int(p, "causal") ? aligned : TGI_NOT_CAUSAL};
}

tg_status tgi_check_fmha(const tg_problem *p) {
    if (tg_attr_int(p, "window") && !tg_attr_int(p, "causal"))
        return tg_fail(TG_ERR_ARGUMENT, "window is %lld, which needs causal",
                       (long long)tg_attr_int(p, "window"));
    TG_TRY(tgi_check_dropout(p));
    return tg_attention_check(p);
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

tg_softmax tgi_row_start(const tg_tensor *sinks, int64_t head, int64_t keys) {
    return tg_softmax_start(keys < 0 ? NAN : sinks ? tg_get(sinks, head) : -INFINITY);
}

tg_tolerance tgi_attention_error(const tg_problem *p, int64_t keys, int output) {
    tgi_scoring rule = tgi_scoring_of(p);
    return tg_softmax_error(tg_score_error(p->in[0], p->in[1], rule.scale, rule.soft_cap), p->in[2], keys,
                            output);
}

void tgi_fill_lengths(const tg_tensor *kv_lens, int64_t capacity, uint64_t seed) {
    for (int64_t batch = 0; batch < kv_lens->shape[0]; batch++) {
        int64_t some = (int64_t)((seed % 1009 + (uint64_t)batch * 37) % (uint64_t)(capacity / 2 + 1));
        const int64_t lengths[] = {capacity - some, capacity, (capacity > 0) + some / 4, 0,
                                   capacity / 2 + some};
        tg_set(kv_lens, batch, (double)lengths[batch % 5]);
    }
}

/* Scattered by a prime stride, so no page is used twice while there are enough. */
void tgi_fill_page_table(const tg_problem *p, const tg_tensor *table, uint64_t seed) {
    int64_t pages = tg_dim(p, "pages");
    for (int64_t i = 0; pages > 0 && i < tg_element_count(table); i++)
        tg_set(table, i, (double)(((int64_t)(seed % 1009) + i * 100003) % pages));
}

tg_status tgi_check_page_room(const tg_problem *p) {
    long long entries = tg_dim(p, "P"), page_size = tg_dim(p, "page_size");
    if ((double)entries * (double)page_size <= 0x1p30 && page_size <= 1 << 30)
        return TG_OK;
    return tg_fail(TG_ERR_SHAPE, "a sequence has room for %lld pages of %lld keys; the limit is 2^30 keys",
                   entries, page_size);
}
