#include "products/group_gemm/groups.h"

#include "products/matmul/hopper_tiling.h"

TG_TILE_KERNEL(group_gemm);

tg_status tgi_plan_groups_tiles(tg_planner *planner, const tg_tensor *a, const tg_tensor *weights,
                                const tg_tensor *ends, const tg_tensor *c) {
    tg_tensor b = tg_swap_axes(weights, 1, 2);
    tg_launch launch = tg_product_launch(planner, &group_gemm_kernel, a, &b, c);
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    /* Each group that has a row may end in a partial tile. */
    int64_t rows = c->shape[0], groups = b.shape[0] < rows ? b.shape[0] : rows;
    launch.blocks = (tg_ceil_div(rows, m) + groups) * tg_ceil_div(c->shape[1], n);
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_staged(a, m, k), tg_arg_staged(&b, k, n), tg_arg_view(c), tg_arg_index_view(ends)));
}

tg_status tgi_plan_groups_hopper(tg_planner *planner, const tg_tensor *a, const tg_tensor *weights,
                                 const tg_tensor *ends, const tg_tensor *c) {
    static const tg_kernel kernel = {.name = "group_gemm_hopper",
                                     .file = "products/group_gemm/group_gemm_hopper.cu"};
    tg_tensor b = tg_swap_axes(weights, 1, 2);
    tg_status status = tgi_hopper_accepts(planner, a->dtype, false);
    if (status != TG_OK)
        return status;
    if (tg_element_count(a) == 0 || tg_element_count(&b) == 0)
        return tg_decline(planner, "needs operands that are not empty");
    if (a->stride[1] != 1 || a->shape[1] < 2 || !tgi_hopper_reads(a, -1) || !tgi_hopper_reads(&b, -2))
        return tg_decline(
            planner,
            "needs the input's rows, and the weights' rows or columns, contiguous and 16-byte aligned");
    /* The groups' sizes are on the device, so the tiles are chosen for groups of the mean size. */
    tgi_product_size size = tgi_product_size_of(a, &b, c);
    size.slices = size.slices < size.m ? size.slices : size.m;
    size.m = tg_ceil_div(size.m, size.slices);
    size.in_groups = true;
    const tg_target *target = tg_planner_target(planner);
    tgi_hopper_launch made =
        tgi_hopper_launch_of(target, &size, tgi_hopper_tiling_for(planner, &size), a, &b, c);
    made.launch.kernel = &kernel;
    return tg_record(planner, &made.launch, TG_ARGS(made.a, made.b, made.c, tg_arg_index_view(ends)));
}
