/* What matmul, bmm and group_gemm share. */
#ifndef TILEGYM_OPS_MATMUL_PRODUCT_H
#define TILEGYM_OPS_MATMUL_PRODUCT_H

#include <tilegym/op.h>

/* c[..., M, N] = activation(alpha * a[..., M, K] b[..., K, N] * scale_a[M] * scale_b[N] + beta * c0[M, N] +
 * bias[N]). A missing scale, bias or c0 has no dtype. */
typedef struct tgi_product {
    tg_tensor a, b, c, scale_a, scale_b, bias, c0;
    double alpha, beta;
    int activation;
    bool tf32;
} tgi_product;

static inline const tg_tensor *tgi_if_present(const tg_tensor *tensor) {
    return tensor->dtype ? tensor : NULL;
}

/* c = a b, in tf32 if the problem has that attribute set. */
tgi_product tgi_plain_product(const tg_problem *p, const tg_tensor *a, const tg_tensor *b,
                              const tg_tensor *c);
/* The problem's input of this place, which is its c0. As in BLAS, that is not read if beta is 0. */
const tg_tensor *tgi_addend(const tg_problem *p, int input);
tg_tolerance tgi_product_error(const tg_problem *p, int output);
tg_status tgi_plan_product(tg_planner *planner, const tgi_product *whole);

/* a or b, as a kernel's argument. */
static inline tg_arg tgi_factor_arg(const tgi_product *p, const tg_tensor *factor) {
    tg_arg arg = tg_arg_view(factor);
    arg.tf32 = p->tf32;
    return arg;
}

#endif
