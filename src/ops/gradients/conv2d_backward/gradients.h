#ifndef TILEGYM_OPS_CONV2D_BACKWARD_GRADIENTS_H
#define TILEGYM_OPS_CONV2D_BACKWARD_GRADIENTS_H

#include <tilegym/op.h>

enum { GRAD, X, W };
enum { DX, DW, DBIAS };

/* Whether Hopper's copy engine can move the view row by row. */
static inline bool tgi_has_lines(const tg_tensor *view) {
    return tg_cols(view) > 1 && view->stride[view->rank - 1] == 1 && tg_fits_tma(view);
}

/* `grad` is that input with a row for each pixel. */
tg_status tgi_plan_conv2d_dx(tg_planner *planner, const tg_problem *p, const tg_tensor *grad);
tg_status tgi_plan_conv2d_dw(tg_planner *planner, const tg_problem *p, const tg_tensor *grad);
tg_status tgi_plan_conv2d_dbias(tg_planner *planner, const tg_problem *p, const tg_tensor *grad);

#endif
