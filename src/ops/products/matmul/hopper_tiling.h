/* How a product is cut for products_hopper.cuh. */
#ifndef TILEGYM_OPS_MATMUL_HOPPER_TILING_H
#define TILEGYM_OPS_MATMUL_HOPPER_TILING_H

#include "products/matmul/hopper_costs.h"

/* TG_OK, or a decline. */
tg_status tgi_hopper_accepts(tg_planner *planner, tg_dtype dtype, bool tf32);
/* Whether the pipeline can read an operand as it is; `k_axis` is -1 for a, and -2 for b. */
bool tgi_hopper_reads(const tg_tensor *operand, int k_axis);

/* The tuned one, or else the cheapest. */
tgi_hopper_tiling tgi_hopper_tiling_for(tg_planner *planner, const tgi_product_size *size);

/* The launch, and the arguments for a, b and c. */
typedef struct tgi_hopper_launch {
    tg_launch launch;
    tg_arg a, b, c;
    tgi_waves waves;
} tgi_hopper_launch;
tgi_hopper_launch tgi_hopper_launch_of(const tg_target *target, const tgi_product_size *size,
                                       tgi_hopper_tiling tiling, const tg_tensor *a, const tg_tensor *b,
                                       const tg_tensor *c);

#endif
