/* What the schemas of the forward and backward passes share. */
#ifndef TILEGYM_OPS_GATED_DELTA_RULE_SCHEMA_H
#define TILEGYM_OPS_GATED_DELTA_RULE_SCHEMA_H

#include "common/repeated_rows.h"

#include <math.h>
#include <tilegym/scan.h>

enum { Q, K, V, G, BETA };

static inline double scale_of(const tg_problem *p) {
    return tg_attr_given(p, "scale") ? tg_attr_float(p, "scale") : 1 / sqrt(fmax(1, (double)tg_dim(p, "D")));
}

/* Rows of length 1. Those of the first head are nearly alike, which is hardest for the triangular solve, and
 * each further head's are less so. */
static inline void fill_directions(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)seed;
    int64_t rows = tgi_distinct_rows(x, tg_dim(p, "H"));
    for (int64_t row = 0; row < rows; row++) {
        double common = (double[]){4, 0, 1}[row % tg_dim(p, "H") % 3], length = 0;
        for (int64_t d = 0; d < tg_cols(x); d++)
            length = hypot(length, tg_get_at(x, row, d) + common);
        for (int64_t d = 0; d < tg_cols(x) && length != 0; d++)
            tg_set_at(x, row, d, (tg_get_at(x, row, d) + common) / length);
    }
    tgi_repeat_rows(x, rows);
}

/* Heads that remember for hundreds of tokens, for tens and for a few. */
static inline void fill_gates(const tg_problem *p, const tg_tensor *g, uint64_t seed) {
    (void)seed;
    for (int64_t i = 0, count = tg_element_count(g); i < count; i++)
        tg_set(g, i, -fabs(tg_get(g, i)) * (double[]){0.004, 0.04, 0.4}[i % tg_dim(p, "H") % 3]);
}

static inline void fill_strengths(const tg_problem *p, const tg_tensor *beta, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0, count = tg_element_count(beta); i < count; i++)
        tg_set(beta, i, 1 / (1 + exp(-2 * tg_get(beta, i))));
}

/* A whole row can be one dot product times a vector. That may cancel, so the error also has a part that goes
 * by the size of all the answers. */
static inline tg_tolerance tolerance_for(const tg_tensor *answers, double relative) {
    double squares = 0, count = 0;
    for (int64_t i = 0, all = tg_element_count(answers); i < all; i++) {
        double value = tg_get(answers, i);
        squares += isfinite(value) ? value * value : 0;
        count += isfinite(value) != 0;
    }
    return (tg_tolerance){relative, relative * sqrt(squares / fmax(count, 1))};
}

// clang-format off
#define DELTA_RULE_INPUTS                                                                                    \
    {TG_PER_TOKEN("q", "H, D"), .types = TG_FLOATS, .fill = fill_directions},                                \
    {TG_PER_TOKEN("k", "H, D"), .like = "q", .fill = fill_directions},                                       \
    {TG_PER_TOKEN("v", "H, Dv"), .like = "q"},                                                               \
    {TG_PER_TOKEN("g", "H"), .types = TG_TYPE(TG_F32), .like = "q", .fill = fill_gates},                     \
    {TG_PER_TOKEN("beta", "H"), .types = TG_TYPE(TG_F32), .like = "q", .fill = fill_strengths}
#define DELTA_RULE_SCALE {"scale", TG_ATTR_FLOAT, .optional = true, .doc = "By default 1 / sqrt(D)."}
// clang-format on

#endif
