/* A weight's gradient is a sum over all rows, with few tiles. So the rows are cut into parts, each part is
 * summed into scratch, and one more launch adds those up in a fixed order. */
#ifndef TILEGYM_OPS_GRADIENTS_PARTS_H
#define TILEGYM_OPS_GRADIENTS_PARTS_H

#include <tilegym/op.h>

/* Sets the slices of a launch whose blocks are counted, one for each part. Gives the steps of a part. Besides
 * its own steps, a part takes as long as `extra_steps`. */
int64_t tgi_cut_into_costly_parts(const tg_planner *planner, tg_launch *launch, int64_t steps,
                                  int extra_steps);
static inline int64_t tgi_cut_into_parts(const tg_planner *planner, tg_launch *launch, int64_t steps) {
    enum { STEPS_TO_START_AND_STORE = 8 };
    return tgi_cut_into_costly_parts(planner, launch, steps, STEPS_TO_START_AND_STORE);
}
/* `parts` has the matrices of `total`, once for each part. */
tg_status tgi_plan_sum_of_parts(tg_planner *planner, const tg_tensor *parts, const tg_tensor *total);

#endif
