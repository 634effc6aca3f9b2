/* Plans a matrix product as one call into cuBLASLt. It knows no op: an op's plan() says which operand is
 * which. Sums are kept in f32 to the end, so the result is held to the same bound as any other backend's. */
#ifndef TILEGYM_CUBLAS_H
#define TILEGYM_CUBLAS_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tg_cublas_activation {
    TG_CUBLAS_IDENTITY = 0,
    TG_CUBLAS_RELU = 1,
    TG_CUBLAS_GELU_TANH = 2,
} tg_cublas_activation;

/* c = activation(scale_a * scale_b * a b + bias). Each tensor is one of the problem's own pointers. */
typedef struct tg_cublas_product {
    const tg_tensor *a, *b, *c;         /* [M, K], [K, N] and [M, N], or all with a leading batch axis */
    const tg_tensor *bias;              /* optional: [N] */
    const tg_tensor *scale_a, *scale_b; /* optional, for fp8: one f32 each */
    tg_cublas_activation activation;
    bool tf32; /* lets f32 inputs be rounded for the tensor cores */
    uint64_t reserved[4];
} tg_cublas_product;

/* Records the call, or declines what cuBLASLt cannot do. */
TG_API tg_status tg_plan_cublas(tg_planner *planner, const tg_problem *problem,
                                const tg_cublas_product *product);

#ifdef __cplusplus
}
#endif
#endif
