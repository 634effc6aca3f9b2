#include "products/linear/linear.h"

#include <tilegym/tiling.h>

enum { FOLDED_WIDTH = 64, MOST_WEIGHTS = 50000000 };

TG_TILE_KERNEL(linear);
TG_TILE_KERNEL(gated_linear);
TG_TILE_KERNEL(rms_norm);

/* A small launch measures the rows, and the product scales its sums. */
static tg_status plan_norm(tg_planner *planner, const tg_tensor *x, tg_arg *rstd) {
    tg_tensor each = tg_scratch(planner, TG_F32, 1, x->shape);
    *rstd = tg_arg_column(&each);
    return tg_plan_rows_holding(planner, &rms_norm_kernel, 1,
                                TG_ARGS(tg_arg_view(x), tg_arg_view(NULL), tg_arg_view(NULL), *rstd,
                                        tg_arg_attr("eps"), tg_arg_float(0), tg_arg_view(NULL)));
}

/* That spares a launch, but holds up each tile, which only a short product can afford. */
static bool measures_itself(const tg_problem *p) {
    const tg_tensor *x = p->in[X];
    int64_t weights = tg_element_count(p->in[W]) * (p->in[W_UP] ? 2 : 1);
    return weights <= MOST_WEIGHTS && x->shape[0] == 1 && x->shape[1] % FOLDED_WIDTH == 0 &&
           x->stride[1] == 1 && tg_dtype_size(x->dtype) == 2 && !tg_is_batch_invariant();
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg rstd = tg_arg_view(NULL);
    const tg_tensor *x = p->in[X];
    bool normalises = tg_attr_int(p, "normalise") && x->shape[1] > 0,
         folds = normalises && measures_itself(p);
    tg_tensor folded =
        tg_view(x->data, x->dtype, x->device, 2, (int64_t[]){x->shape[1] / FOLDED_WIDTH, FOLDED_WIDTH});
    if (normalises && !folds)
        TG_TRY(plan_norm(planner, x, &rstd));
    tg_tensor w = tg_swap_axes(p->in[W], 0, 1), up = p->in[W_UP] ? tg_swap_axes(p->in[W_UP], 0, 1) : w;
    tg_arg first = tg_arg_view(&w);
    first.has_second = p->in[W_UP] != NULL;
    return tg_plan_multiply(planner, p->in[W_UP] ? &gated_linear_kernel : &linear_kernel,
                            TG_ARGS(tg_arg_view(p->in[X]), first, tg_arg_view(p->out[0]),
                                    tg_arg_view(p->in[W_UP] ? &up : NULL), tg_arg_view(p->in[BIAS]),
                                    tg_arg_view(p->in[UP_BIAS]), tg_arg_view(p->in[RESIDUAL]),
                                    tg_arg_const((int)tg_attr_int(p, "activation")), rstd,
                                    tg_arg_view(folds ? &folded : NULL), tg_arg_attr("eps")));
}

TG_TILE_IMPL(linear, .plan = plan);
