/* For ops that compute attention: docs/attention.md. <tilegym/tile/attention.h> is the kernel's side. */
#ifndef TILEGYM_ATTENTION_H
#define TILEGYM_ATTENTION_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tg_attention_hints {
    int64_t blocks_beyond; /* in each slice, beyond one for each whole tile of queries; 0 means one for the
                              rest */
    int64_t keys;          /* that a query is expected to see, if that is far fewer than k has rows */
    bool loads_scores; /* the kernel loads a value for each score, as from a mask, which takes registers */
    uint64_t reserved[4];
} tg_attention_hints;

/* For `template <int M, int N, int D, int DV>` that calls attend() or chain(), and whose first views are
 * q[B, Hq, Sq, D], k[B, Hkv, Sk, D], v[B, Hkv, Sk, Dv] and o[B, Hq, Sq, Dv], with D and Dv up to 256. A slice
 * is a head of q, and k and v arrive at the head that its group shares. A block takes the rows that
 * queries_of() gives it, and stores them to o once. `hints` may be NULL. */
TG_API tg_status tg_plan_attention(tg_planner *planner, const tg_kernel *kernel,
                                   const tg_attention_hints *hints, const tg_arg *args);

#ifdef __cplusplus
}
#endif
#endif
