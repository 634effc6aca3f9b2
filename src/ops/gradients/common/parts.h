/* A weight's gradient is a sum over all rows, with few tiles. So the rows are cut into parts, each part is
 * summed into scratch, and one more launch adds those up in a fixed order. */
#ifndef TILEGYM_OPS_GRADIENTS_PARTS_H
#define TILEGYM_OPS_GRADIENTS_PARTS_H

#include <tilegym/op.h>

/* Sets the slices of a launch whose blocks are counted, one for each part. Gives the steps of a part. */
int64_t tgi_cut_into_parts(const tg_planner *planner, tg_launch *launch, int64_t steps);
/* `parts` has the matrices of `total`, once for each part. */
tg_status tgi_plan_sum_of_parts(tg_planner *planner, const tg_tensor *parts, const tg_tensor *total);

#endif
