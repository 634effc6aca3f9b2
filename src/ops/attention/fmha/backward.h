/* The plans of fmha_backward, and what fmha_varlen_backward takes from it. */
#ifndef TILEGYM_OPS_FMHA_BACKWARD_H
#define TILEGYM_OPS_FMHA_BACKWARD_H

#include "attention/fmha/backward_shared.h"

/* The reference's dsinks. */
double tgi_sink_gradient(const tg_problem *whole, int64_t head);

/* Makes the notes, and records the kernel that starts them. `exponents` may be NULL, or gets [B, Hq, Sq] of
 * lse in base 2. */
tg_status tgi_plan_backward_start(tg_planner *planner, const tg_problem *p, tgi_backward_notes *notes,
                                  tg_tensor *exponents);

tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p);
tg_status tgi_plan_backward_hopper(tg_planner *planner, const tg_problem *p);

#endif
