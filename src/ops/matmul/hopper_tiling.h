/* How a product is cut for products_hopper.cuh. */
#ifndef TILEGYM_OPS_MATMUL_HOPPER_TILING_H
#define TILEGYM_OPS_MATMUL_HOPPER_TILING_H

#include <tilegym/op.h>

/* A product with no more columns than this gets the narrow tiles. */
enum { TGI_NARROW_PRODUCT = 32 };

typedef struct tgi_hopper_tiling {
    int m, n;
    int down, across, split; /* a cluster's thread blocks along M, N and K; the last goes with 1 x 1 */
} tgi_hopper_tiling;

typedef struct tgi_product_size {
    int64_t m, n, k, slices;
    int element_bytes;
    bool b_along_k; /* else b's tiles need whole lines along N */
    bool may_split;
    bool in_groups;                /* walking through them takes registers */
    double a_requests, b_requests; /* to the L2, per line */
} tgi_product_size;

tgi_product_size tgi_product_size_of(const tg_tensor *a, const tg_tensor *b);

/* TG_OK, or a decline. */
tg_status tgi_hopper_accepts(tg_planner *planner, tg_dtype dtype, bool tf32);
/* Whether the pipeline can read an operand as it is; `k_axis` is -1 for a, and -2 for b. */
bool tgi_hopper_reads(const tg_tensor *operand, int k_axis);

/* The tuned one, or else the cheapest by a model of the tensor cores and the L2. */
tgi_hopper_tiling tgi_hopper_tiling_for(tg_planner *planner, const tgi_product_size *size);

/* The launch, and the arguments for a, b and c. */
typedef struct tgi_hopper_launch {
    tg_launch launch;
    tg_arg a, b, c;
} tgi_hopper_launch;
tgi_hopper_launch tgi_hopper_launch_of(const tg_target *target, const tgi_product_size *size,
                                       tgi_hopper_tiling tiling, const tg_tensor *a, const tg_tensor *b,
                                       const tg_tensor *c);

#endif
