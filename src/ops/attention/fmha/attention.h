/* What the attention ops share on the host: their attributes, and what those mean to a reference. */
#ifndef TILEGYM_OPS_FMHA_ATTENTION_H
#define TILEGYM_OPS_FMHA_ATTENTION_H

#include <tilegym/attention.h>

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
/* tg_attention_check, a window comes with `causal`, and dropout with a seed. */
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

/* Scales and caps q.k. */
double tgi_score(const tgi_scoring *rule, double dot);
/* Applies one element of a bool or additive mask, which may be NULL. */
double tgi_masked(double score, const tg_tensor *mask, int64_t row, int64_t key);

/* Starts at the head's sink, if `sinks` is not NULL. A bad count of `keys` makes the row NaN. */
tg_softmax tgi_row_start(const tg_tensor *sinks, int64_t head, int64_t keys);

/* ---- For the rest of a schema ---- */

/* tg_attention_error for an op that has no extent Sk. */
tg_tolerance tgi_attention_error(const tg_problem *p, int64_t keys, int output);
/* A `fill` for kv_lens: most of the capacity, all, a few, and none. */
void tgi_fill_lengths(const tg_tensor *kv_lens, int64_t capacity, uint64_t seed);
/* A `fill` for a table of the op's `pages`. */
void tgi_fill_page_table(const tg_problem *p, const tg_tensor *table, uint64_t seed);
/* A `check` that P pages of page_size keys are not too many. */
tg_status tgi_check_page_room(const tg_problem *p);

/* An index along an extent of `p`, which may be a slice, as one along that of the whole problem. */
static inline int64_t tgi_in_whole(const tg_problem *p, const char *dim, int64_t index) {
    return tg_dim_start(p, dim) + index;
}

#endif
