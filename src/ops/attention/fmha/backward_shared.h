/* What the plans of fmha_backward share. */
#ifndef TILEGYM_OPS_FMHA_BACKWARD_SHARED_H
#define TILEGYM_OPS_FMHA_BACKWARD_SHARED_H

#include "attention/fmha/call.h"

enum { TGI_GRAD, TGI_Q, TGI_K, TGI_V, TGI_O, TGI_LSE, TGI_MASK, TGI_SINKS, TGI_KV_LENS, TGI_OFFSET };
enum { TGI_DQ, TGI_DK, TGI_DV, TGI_DSINKS };

tgi_fmha tgi_forward_of(const tg_problem *p);

/* From this size on, lse is rounded more coarsely than the weights are, and may have lost the log of its
 * total. */
static inline double tgi_coarse_lse(const tg_problem *p) {
    return p->in[TGI_Q]->dtype == TG_BF16 ? 0x1p15 : 0x1p12;
}

/* What the kernels leave for each other. */
typedef struct tgi_backward_notes {
    /* Each is [B, Hq, Sq]. A weight is exp(score - top) / 2^log. The top is lse and the log is 0, unless lse
     * is coarse. */
    tg_tensor delta, tops, logs;
    tg_tensor trouble;                    /* one float, which is 0 unless a gradient came out not finite */
    const tg_tensor *q_starts, *k_starts; /* if the one batch is of packed sequences */
} tgi_backward_notes;

/* Records the repair of such gradients, and dsinks if it is wanted. */
tg_status tgi_plan_backward_end(tg_planner *planner, const tg_problem *p, const tgi_backward_notes *notes);

#endif
