#include "common/activation_kinds_tile.h"

#include <tilegym/cublas.h>

static bool is_one_number(const tg_tensor *scale) {
    return !scale || scale->shape[0] == 1 || scale->stride[0] == 0;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    unsigned activation = (unsigned)tg_attr_int(p, "activation");
    if (p->in[5] || tg_attr_float(p, "alpha") != 1)
        return tg_decline(planner, "takes neither alpha nor c0");
    if (activation == TGI_GELU || activation == TGI_SILU)
        return tg_decline(planner, "cuBLASLt fuses only relu and gelu_tanh");
    if (activation == TGI_GELU_TANH && p->out[0]->dtype == TG_F32 && !tg_attr_int(p, "tf32"))
        return tg_decline(planner, "cuBLASLt's tanh is too rough for an f32 result");
    bool aligned = tg_fits_tma(p->in[0]) && tg_fits_tma(p->in[1]) && tg_fits_tma(p->out[0]);
    if ((p->in[2] || activation == TGI_GELU_TANH) && p->out[0]->dtype != TG_F32 && !aligned)
        return tg_decline(planner, "unless all rows are 16-byte aligned, cuBLASLt may round before the bias");
    if (!is_one_number(p->in[3]) || !is_one_number(p->in[4]))
        return tg_decline(planner, "takes one scale for a whole operand only");
    tg_cublas_product product = {.a = p->in[0],
                                 .b = p->in[1],
                                 .c = p->out[0],
                                 .bias = p->in[2],
                                 .scale_a = p->in[3],
                                 .scale_b = p->in[4],
                                 .activation = activation == TGI_RELU        ? TG_CUBLAS_RELU
                                               : activation == TGI_GELU_TANH ? TG_CUBLAS_GELU_TANH
                                                                             : TG_CUBLAS_IDENTITY,
                                 .tf32 = tg_attr_int(p, "tf32")};
    return tg_plan_cublas(planner, p, &product);
}

TG_IMPL(matmul, cublas, .plan = plan);
