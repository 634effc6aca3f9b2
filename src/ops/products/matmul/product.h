/* What matmul, bmm and group_gemm share. */
#ifndef TILEGYM_OPS_MATMUL_PRODUCT_H
#define TILEGYM_OPS_MATMUL_PRODUCT_H

#include <tilegym/op.h>

/* c[..., M, N] = activation(a[..., M, K] b[..., K, N] * scale_a[M] * scale_b[N] + bias[N]). A missing scale
 * or bias has no dtype. */
typedef struct tgi_product {
    tg_tensor a, b, c, scale_a, scale_b, bias;
    int activation;
    bool tf32;
} tgi_product;

static inline const tg_tensor *tgi_if_present(const tg_tensor *tensor) {
    return tensor->dtype ? tensor : NULL;
}

/* Reads a problem of matmul or of bmm. */
tgi_product tgi_product_of(const tg_problem *p);
tg_tolerance tgi_product_error(const tg_problem *p, int output);
tg_status tgi_plan_product(tg_planner *planner, const tg_problem *p);

#endif
