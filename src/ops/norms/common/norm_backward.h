/* The backward of rms_norm, add_rms_norm and layer_norm, which differ only in the operands that they have. */
#ifndef TILEGYM_OPS_COMMON_NORM_BACKWARD_H
#define TILEGYM_OPS_COMMON_NORM_BACKWARD_H

#include "common/family.h"

typedef struct tgi_norm_gradients {
    const tg_tensor *grad, *x, *rstd, *dx;
    /* These may be NULL. Without a mean the norm is an RMS norm. grad_x is added to dx. */
    const tg_tensor *mean, *weight, *grad_x, *dweight, *dbias;
} tgi_norm_gradients;

void tgi_norm_backward_reference(const tg_problem *problem, tgi_norm_gradients operands);
tg_tolerance tgi_norm_backward_error(const tg_problem *problem, tgi_norm_gradients operands, int output);
tg_status tgi_plan_norm_backward(tg_planner *planner, tgi_norm_gradients operands);

/* A forward op that reads it when it plans has a kernel without the addition. */
#define TGI_WEIGHT_SHIFT_ATTR(at_run_time)                                                                   \
    {                                                                                                        \
        "weight_shift", TG_ATTR_FLOAT, .runtime = (at_run_time),                                             \
                                       .doc = "Added to the weight, if there is one; Gemma uses 1."          \
    }
#define TGI_WEIGHT_SHIFT_ARGS(p)                                                                             \
    tg_arg_const(tg_attr_float(p, "weight_shift") != 0), tg_arg_attr("weight_shift")

#define TGI_BACKWARD_EPS_ATTR(default_value)                                                                 \
    {                                                                                                        \
        "eps", TG_ATTR_FLOAT, .fallback.f = (default_value), .max = FLT_MAX, .runtime = true,                \
                              .doc = "Has no effect, since rstd holds it already. It lets one set of "       \
                                     "attributes serve both directions."                                     \
    }

/* Declares such an op. `operands_of` finds a problem's tgi_norm_gradients, `keys` ask for all that is
 * optional, and the other arguments go into the schema. No axis is independent: dx sums along rows, and
 * dweight across. */
#define TGI_NORM_BACKWARD(name, operands_of, keys, ...)                                                      \
    static void name##_reference(const tg_problem *p) { tgi_norm_backward_reference(p, operands_of(p)); }    \
    static tg_status name##_plan(tg_planner *planner, const tg_problem *p) {                                 \
        return tgi_plan_norm_backward(planner, operands_of(p));                                              \
    }                                                                                                        \
    static tg_tolerance name##_error(const tg_problem *p, int output) {                                      \
        return tgi_norm_backward_error(p, operands_of(p), output);                                           \
    }                                                                                                        \
    TG_OP(name, .reference = name##_reference, .error = name##_error, .splits = "...",                       \
          .cases = TG_LINES(                                                                                 \
              "batch=37 N=255,264 " keys, "dtype=f16 batch=37 N=1,8 " keys,                                  \
              "dtype=f32 batch=2x3 N=1000 " keys, "dtype=bf16 batch=3 N=4096,5003,16392,70000 " keys,        \
              "dtype=bf16 batch=5 N=72,1000", "dtype=f16 batch=9001 N=16 weight.dtype=f32 dweight=1"),       \
          __VA_ARGS__);                                                                                      \
    TG_TILE_IMPL(name, .plan = name##_plan)

#endif
