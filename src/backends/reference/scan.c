/* What the schemas of scans share: test data, the reference's loops and the tolerance. */
#include "tiling/scan_operands.h"

#include <math.h>

enum { COLUMNS_AT_ONCE = 16 };

void tg_fill_offsets(const tg_problem *problem, const tg_tensor *offsets, uint64_t seed) {
    int64_t count = tg_element_count(offsets) - 1;
    double share = (double)tg_dim(problem, "T") / fmax(1, (double)count);
    for (int64_t n = 0; n <= count; n++) {
        bool is_inner = n > 0 && n < count;
        double jitter = is_inner ? fmod((double)(seed % 97 + (uint64_t)n) * 0.618, 0.9) : 0;
        tg_set(offsets, n,
               is_inner && n % 5 == 2 ? tg_get(offsets, n - 1) : round(((double)n - jitter) * share));
    }
}

static bool has_good_offsets(const tgi_scan_operands *s) {
    for (int64_t n = 0; n < s->sequences; n++)
        if (tg_get(s->offsets, n) > tg_get(s->offsets, n + 1))
            return false;
    return tg_get(s->offsets, 0) == 0 && tg_get(s->offsets, s->sequences) == (double)s->tokens;
}

static void fill_with_nan(const tg_tensor *tensor) {
    for (int64_t i = 0, count = tensor ? tg_element_count(tensor) : 0; i < count; i++)
        tg_set(tensor, i, NAN);
}

static int64_t first_token(const tgi_scan_operands *s, int64_t sequence) {
    return s->offsets ? (int64_t)tg_get(s->offsets, sequence) : sequence * s->tokens;
}

/* Some columns, from `left` on, of the state with this number. */
static void scan_columns(const tg_problem *problem, tg_scan_step *step, int64_t number, int64_t left) {
    tgi_scan_operands s = tgi_scan_operands_of(problem);
    int64_t sequence = number / s.heads, end = first_token(&s, sequence + 1);
    int64_t count = s.columns - left < COLUMNS_AT_ONCE ? s.columns - left : COLUMNS_AT_ONCE;
    double state[COLUMNS_AT_ONCE][TGI_MOST_SCAN_DEPTH] = {0}, q[TGI_MOST_SCAN_DEPTH], k[TGI_MOST_SCAN_DEPTH];
    for (int64_t d = 0; s.initial && d < s.depth; d++)
        for (int64_t c = 0; c < count; c++)
            state[c][d] = tg_get_at(s.initial, number * s.depth + d, left + c);
    for (int64_t t = first_token(&s, sequence); t < end; t++) {
        tg_scan_token token = {problem, t * s.heads + number % s.heads, s.depth, .q = q, .k = k};
        for (int64_t d = 0; d < s.depth; d++) {
            q[d] = tg_get_at(s.q, token.index, d);
            k[d] = tg_get_at(s.k, token.index, d);
        }
        for (int64_t c = 0; c < count; c++)
            tg_set_at(s.o, token.index, left + c,
                      step(&token, tg_get_at(s.v, token.index, left + c), state[c]));
    }
    for (int64_t d = 0; s.final && d < s.depth; d++)
        for (int64_t c = 0; c < count; c++)
            tg_set_at(s.final, number * s.depth + d, left + c, state[c][d]);
}

void tg_scan_reference(const tg_problem *problem, tg_scan_step *step) {
    tgi_scan_operands s = tgi_scan_operands_of(problem);
    if (s.depth > TGI_MOST_SCAN_DEPTH || (s.offsets && !has_good_offsets(&s))) {
        fill_with_nan(s.o);
        fill_with_nan(s.final);
        return;
    }
    for (int64_t number = 0; number < s.sequences * s.heads; number++)
        for (int64_t left = 0; left < s.columns; left += COLUMNS_AT_ONCE)
            scan_columns(problem, step, number, left);
}

/* A result passes through some six roundings, each of 0.4 units as a rule. They are independent, so together
 * they make one unit, and the worst of millions lies within eight. */
tg_tolerance tg_scan_error(const tg_problem *problem, int output) {
    (void)output;
    return (tg_tolerance){.relative = 8 * (problem->in[0]->dtype == TG_BF16 ? 0x1p-8 : 0x1p-11)};
}
