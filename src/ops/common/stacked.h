/* An operand as one matrix with contiguous rows, for kernels that index rows across its other axes. */
#ifndef TILEGYM_OPS_COMMON_STACKED_H
#define TILEGYM_OPS_COMMON_STACKED_H

#include <tilegym/op.h>

/* The tensor's own memory if its strides allow, and else scratch. */
tg_tensor tgi_stacked(tg_planner *planner, const tg_tensor *tensor);
/* The same for an input, which it copies if need be. */
tg_status tgi_stack(tg_planner *planner, const tg_tensor *input, tg_tensor *matrix);
/* Copies a finished tgi_stacked to its output, unless it is there already. */
tg_status tgi_unstack(tg_planner *planner, const tg_tensor *matrix, const tg_tensor *output);

#endif
