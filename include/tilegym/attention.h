/* For ops that compute attention: docs/attention.md. <tilegym/tile/attention.h> is the kernel's side. */
#ifndef TILEGYM_ATTENTION_H
#define TILEGYM_ATTENTION_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The plan ---- */

#define TG_MASK_BLOCK 128 /* the queries, and the keys, in a block of a block mask */

typedef struct tg_attention_hints {
    int64_t blocks_beyond; /* in each slice, beyond one for each whole tile of queries; 0 means one for the
                              rest */
    int64_t keys;          /* that a query is expected to see, if that is far fewer than k has rows */
    bool loads_scores; /* the kernel loads a value for each score, as from a mask, which takes registers */
    bool has_tails;    /* q and k are joined() with the fifth and sixth views */
    int64_t key_run;   /* if k and v are reordered(): each so many keys, from the first, are rows in order */
    uint64_t has_block_mask; /* the kernel calls attend_blocks(), which needs no `key_run` */
    uint64_t drops; /* it draws random bits for each weight, which takes more registers than a load */
    uint64_t reserved[1];
} tg_attention_hints;

/* For `template <int M, int N, int D, int DV>` that calls attend() or chain(), and whose first views are
 * q[B, Hq, Sq, D], k[B, Hkv, Sk, D], v[B, Hkv, Sk, Dv] and o[B, Hq, Sq, Dv], with D and Dv up to 256. A slice
 * is a head of q, and k and v arrive at the head that its group shares. A block takes the rows that
 * queries_of() gives it, and stores them to o once. `hints` may be NULL. */
TG_API tg_status tg_plan_attention(tg_planner *planner, const tg_kernel *kernel,
                                   const tg_attention_hints *hints, const tg_arg *args);

/* ---- The schema of an op whose first inputs are those q, k and v, with those names for their extents. Its
 * outputs are o and, if it has a second, lse[B, Hq, Sq]. It may be independent along "B Hq Sq". ---- */

/* For `.check`, which the rest relies on: Hq is a multiple of Hkv, and D and Dv are at most 256. */
TG_API tg_status tg_attention_check(const tg_problem *problem);
/* The attribute `scale` if the call has one, and else 1 / sqrt(D). */
TG_API double tg_attention_scale(const tg_problem *problem);

/* A query and a key, by their positions in the whole problem. `head` is one of q's. */
typedef struct tg_attention_pair {
    int64_t batch, head, query, key;
} tg_attention_pair;

/* From q.k to a score, scale included. -INFINITY hides the key. `whole` is never a slice. */
typedef double tg_score_function(const tg_problem *whole, tg_attention_pair at, double dot);

/* For `.reference` to call. A query with no key gives zeros, and an lse of -INFINITY. */
TG_API void tg_attention_reference(const tg_problem *problem, tg_score_function *score);
/* For `.error`. It allows for scores of tg_attention_scale times q.k, and for an attribute `soft_cap`. */
TG_API tg_tolerance tg_attention_error(const tg_problem *problem, int output);

/* ---- Their parts, for an op with other operands, such as packed sequences or a paged cache ---- */

/* One row of a tensor, counted as tg_get_at does, as a tensor of rank 1. */
TG_API tg_tensor tg_line(const tg_tensor *tensor, int64_t row);
TG_API double tg_dot(const tg_tensor *line, const tg_tensor *other_line);

#define TG_MAX_VALUE_WIDTH 512

/* One query's sum of lines of v, weighted by exp(score - top), and the total of those weights. */
typedef struct tg_softmax {
    double top, total, sum[TG_MAX_VALUE_WIDTH];
} tg_softmax;

/* `sink` is a score that has no value, or -INFINITY for none. NaN makes the results NaN. */
TG_API tg_softmax tg_softmax_start(double sink);
TG_API void tg_softmax_add(tg_softmax *row, double score, const tg_tensor *value_line);
/* Writes the output's line, and returns lse. */
TG_API double tg_softmax_finish(const tg_softmax *row, const tg_tensor *o_line);

/* The largest finite magnitude in a tensor, or in a sample of its rows if it is large. */
TG_API double tg_largest(const tg_tensor *tensor);
/* Half the distance from 1 to the next value of bf16, f16 or f32. */
static inline double tg_unit_roundoff(tg_dtype dtype) {
    return dtype == TG_BF16 ? 0x1p-8 : dtype == TG_F16 ? 0x1p-11 : 0x1p-24;
}
/* How far a kernel's score may be off. `soft_cap` is 0 without one. */
TG_API double tg_score_error(const tg_tensor *q, const tg_tensor *k, double scale, double soft_cap);
/* The tolerance of o (output 0) or lse (output 1) that follows from it, over so many keys. */
TG_API tg_tolerance tg_softmax_error(double score_error, const tg_tensor *v, int64_t keys, int output);

#ifdef __cplusplus
}
#endif
#endif
