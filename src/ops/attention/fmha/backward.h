/* The plans of fmha_backward, and what fmha_varlen_backward takes from it. */
#ifndef TILEGYM_OPS_FMHA_BACKWARD_H
#define TILEGYM_OPS_FMHA_BACKWARD_H

#include "attention/fmha/backward_shared.h"

#define TGI_DETERMINISTIC_ATTR                                                                               \
    {                                                                                                        \
        "deterministic", TG_ATTR_BOOL,                                                                       \
            .doc = "Makes the bits of dq repeat from run to run, at some cost in speed. The other "          \
                   "outputs' always do."                                                                     \
    }

/* The reference's dsinks. */
double tgi_sink_gradient(const tg_problem *whole, int64_t head);

/* Makes the notes, and records the kernel that starts them. `exponents` may be NULL, or gets [B, Hq, Sq] of
 * lse in base 2. */
tg_status tgi_plan_backward_start(tg_planner *planner, const tg_problem *p, tgi_backward_notes *notes,
                                  tg_tensor *exponents);

tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p);
/* `notes` has only the starts, if the sequences are packed. */
tg_status tgi_plan_backward_on_hopper(tg_planner *planner, const tg_problem *p, tgi_backward_notes notes);

/* As many as find_tile() counts through. */
static inline int64_t tgi_packed_tiles(int64_t rows, int per_tile, const tg_tensor *starts) {
    return rows ? rows / per_tile + tg_cols(starts) + 1 : 0;
}

#endif
