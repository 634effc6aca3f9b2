/* Plans the gradient of a group product's weights: grad[T, N], a[T, K], ends[E] and db[E, N, K]. */
#ifndef TILEGYM_OPS_GROUP_GEMM_BACKWARD_WEIGHTS_H
#define TILEGYM_OPS_GROUP_GEMM_BACKWARD_WEIGHTS_H

#include <tilegym/tiling.h>

TG_TILE_KERNEL(group_gemm_db);
TG_TILE_KERNEL(group_sums);

/* For a kernel that makes each slice of db from some rows of grad and of a, which `bounds` choose. */
static inline tg_status tgi_plan_row_products(tg_planner *planner, const tg_kernel *kernel,
                                              const tg_tensor *grad, const tg_tensor *a, const tg_tensor *db,
                                              const tg_tensor *bounds) {
    tg_launch launch = tg_mma_launch(
        planner, kernel, db->dtype == TG_F32 ? TG_SIZES({{64, 64, 16}}) : TG_SIZES({{128, 128, 64}}));
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    launch.slices = db->shape[0];
    launch.blocks = launch.slices ? tg_ceil_div(db->shape[1], m) * tg_ceil_div(db->shape[2], n) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(grad, k, m), tg_arg_staged(a, k, n), tg_arg_view(db),
                             tg_arg_index_view(bounds)));
}

static inline tg_status tgi_plan_group_weights(tg_planner *planner, const tg_tensor *grad, const tg_tensor *a,
                                               const tg_tensor *ends, const tg_tensor *db) {
    return tgi_plan_row_products(planner, &group_gemm_db_kernel, grad, a, db, ends);
}

/* That of its bias: dbias[E, N]. Each row counts times its value in weights[T], unless that is NULL. */
static inline tg_status tgi_plan_group_bias(tg_planner *planner, const tg_tensor *grad,
                                            const tg_tensor *weights, const tg_tensor *ends,
                                            const tg_tensor *dbias) {
    const tg_arg *args =
        TG_ARGS(tg_arg_view(grad), tg_arg_column(weights), tg_arg_view(dbias), tg_arg_index_view(ends));
    tg_launch launch = tg_tile_launch(planner, &group_sums_kernel, TG_SIZES({{32, 128}}), args);
    launch.blocks = dbias->shape[0] * tg_ceil_div(dbias->shape[1], launch.tile[1]);
    return tg_record(planner, &launch, args);
}

#endif
