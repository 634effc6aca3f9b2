/* Plans a matrix product as one call into cuBLASLt. It knows no op: an op's plan() says which operand is
 * which. Sums are kept in f32 to the end, so the result is held to the same bound as any other backend's. */
#ifndef TILEGYM_BACKENDS_CUBLAS_H
#define TILEGYM_BACKENDS_CUBLAS_H

#include <tilegym/op.h>

typedef enum tgi_cublas_activation {
    TGI_CUBLAS_IDENTITY,
    TGI_CUBLAS_RELU,
    TGI_CUBLAS_GELU_TANH,
} tgi_cublas_activation;

/* c = activation(scale_a * scale_b * a b + bias). Each tensor is one of the problem's own pointers. */
typedef struct tgi_cublas_product {
    const tg_tensor *a, *b, *c;         /* [M, K], [K, N] and [M, N], or all with a leading batch axis */
    const tg_tensor *bias;              /* optional: [N] */
    const tg_tensor *scale_a, *scale_b; /* optional, for fp8: one f32 each */
    tgi_cublas_activation activation;
    bool tf32; /* lets f32 inputs be rounded for the tensor cores */
} tgi_cublas_product;

/* Records the call, or declines what cuBLASLt cannot do. */
tg_status tgi_cublas_plan(tg_planner *planner, const tg_problem *problem, const tgi_cublas_product *product);

#endif
