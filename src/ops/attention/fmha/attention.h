/* What the attention ops share on the host: their attributes, one row of their references, and its tolerance.
 */
#ifndef TILEGYM_OPS_FMHA_ATTENTION_H
#define TILEGYM_OPS_FMHA_ATTENTION_H

#include <tilegym/op.h>

// clang-format off
#define TGI_SCALE_ATTR {"scale", TG_ATTR_FLOAT, .optional = true, \
                        .doc = "Multiplies q.k. Without it, 1/sqrt(D) does."}
#define TGI_WINDOW_ATTR {"window", TG_ATTR_INT, .min = 1, .max = 0x1p40, .optional = true, \
                         .doc = "Keeps only this many keys, which end at the query's own position."}
#define TGI_SOFT_CAP_ATTR {"soft_cap", TG_ATTR_FLOAT, .min = 1e-30, .max = 1e30, .optional = true, \
                           .doc = "With it, a score becomes soft_cap * tanh(score / soft_cap)."}
#define TGI_FMHA_ATTRS \
    {"causal", TG_ATTR_BOOL, .doc = "A query sees no key after its own position."}, \
    {"align", TG_ATTR_STR, .choices = "bottom_right top_left", \
     .doc = "Under causal: the last query stands at the last key, or the first at the first."}, \
    TGI_SCALE_ATTR, TGI_WINDOW_ATTR, TGI_SOFT_CAP_ATTR
// clang-format on

/* As in attention_tile.h. */
typedef enum tgi_causality { TGI_NOT_CAUSAL, TGI_BOTTOM_RIGHT, TGI_TOP_LEFT } tgi_causality;
typedef enum tgi_capping { TGI_UNCAPPED, TGI_EXACTLY, TGI_ROUGHLY } tgi_capping;

typedef struct tgi_scoring {
    double scale, soft_cap; /* soft_cap is 0 without one, and so is window */
    int64_t window;
    tgi_causality causality;
    tgi_capping capping;
} tgi_scoring;

/* From the attributes above, those that the op has, and its extent D. */
tgi_scoring tgi_scoring_of(const tg_problem *p);
/* Hq is a multiple of Hkv, and D and Dv are at most 256. */
tg_status tgi_check_heads(const tg_problem *p);
/* That, and a window comes with `causal`. */
tg_status tgi_check_fmha(const tg_problem *p);

/* ---- For references ---- */

typedef struct tgi_range {
    int64_t first, end;
} tgi_range;

tgi_range tgi_visible_keys(const tgi_scoring *rule, int64_t query, int64_t queries, int64_t keys);
/* How many pairs of a query and a key that makes. */
double tgi_visible_pairs(const tgi_scoring *rule, int64_t queries, int64_t keys);
/* kv_lens[batch], or the capacity without kv_lens. It is -1 for a length that is negative or past the
 * capacity. */
int64_t tgi_key_count(const tg_tensor *kv_lens, int64_t batch, int64_t capacity);

/* One row of a tensor, counted as tg_get_at does, as a tensor of rank 1. */
tg_tensor tgi_line(const tg_tensor *tensor, int64_t row);
double tgi_dot(const tg_tensor *line, const tg_tensor *other_line);
/* Scales and caps q.k. */
double tgi_score(const tgi_scoring *rule, double dot);
/* Applies one element of a bool or additive mask, which may be NULL. */
double tgi_masked(double score, const tg_tensor *mask, int64_t row, int64_t key);

enum { TGI_MAX_VALUE_WIDTH = 512 };

/* A softmax-weighted sum of lines of v, built key by key. */
typedef struct tgi_attention_row {
    double top, total, sum[TGI_MAX_VALUE_WIDTH];
} tgi_attention_row;

/* `sinks` may be NULL. */
tgi_attention_row tgi_row_start(const tg_tensor *sinks, int64_t head);
void tgi_row_add(tgi_attention_row *row, double score, const tg_tensor *value_line);
/* Writes the output's line, and returns lse. */
double tgi_row_finish(const tgi_attention_row *row, const tg_tensor *o_line);

/* ---- For the rest of a schema ---- */

/* The largest finite magnitude in a tensor, or in a sample of its rows if it is large. */
double tgi_largest(const tg_tensor *tensor);
/* Half the distance from 1 to the next value of a float type. */
double tgi_unit_roundoff(tg_dtype dtype);
/* How far a kernel's score may be off. */
double tgi_score_error(const tgi_scoring *rule, const tg_tensor *q, const tg_tensor *k);
/* The tolerance of o (output 0) or lse (output 1). */
tg_tolerance tgi_attention_error(const tgi_scoring *rule, const tg_tensor *q, const tg_tensor *k,
                                 const tg_tensor *v, int64_t keys, int output);
/* A `fill` for kv_lens: most of the capacity, all, a few, and none. */
void tgi_fill_lengths(const tg_tensor *kv_lens, int64_t capacity, uint64_t seed);

/* An index along an extent of `p`, which may be a slice, as one along that of the whole problem. */
static inline int64_t tgi_in_whole(const tg_problem *p, const char *dim, int64_t index) {
    return tg_dim_start(p, dim) + index;
}

#endif
