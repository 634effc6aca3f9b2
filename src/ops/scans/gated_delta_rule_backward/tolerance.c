/* How far right gradients may stray. */
#include "scans/gated_delta_rule_backward/operands.h"
#include "scans/gated_delta_rule_backward/reference.h"

enum { CHUNK = 64, SAMPLED_TOKENS = 256 };

/* The mean size of the cosine between a head's neighbouring keys. */
static double likeness_of_keys(const tg_problem *p, int64_t head) {
    const tg_tensor *k = p->in[K];
    int64_t heads = tg_dim(p, "H"), tokens = tg_rows(k) / heads;
    double sum = 0, count = 0;
    for (int64_t t = 1; t < tokens && t < SAMPLED_TOKENS; t++) {
        double dot = 0;
        for (int64_t d = 0; d < tg_cols(k); d++)
            dot += tg_get_at(k, t * heads + head, d) * tg_get_at(k, (t - 1) * heads + head, d);
        sum += fmin(fabs(dot), 1);
        count++;
    }
    return sum / fmax(count, 1);
}

/* A gradient sums a rounded term for each token of its chunk. Where keys point apart, those add up as their
 * errors do. Where keys are alike, each token undoes the last, and only the errors add up: by as much as the
 * root of the chunk's length. */
static double growth_of_errors(const tg_problem *p) {
    double likeness = 0;
    for (int64_t head = 0; head < tg_dim(p, "H"); head++)
        likeness = fmax(likeness, likeness_of_keys(p, head));
    return 1 / sqrt(1 - likeness + likeness / CHUNK);
}

tg_tolerance tgi_delta_rule_gradients_error(const tg_problem *p, int output) {
    double terms = (double)(tg_dim(p, "T") + tg_dim(p, "D") + tg_dim(p, "Dv"));
    double rounding = p->in[Q]->dtype == TG_F32 ? tg_sum_error(terms) : tg_scan_error(p, output).relative;
    return tolerance_for(p->out[output], rounding * growth_of_errors(p));
}
