#include "common/stacked.h"

TG_TILE_KERNEL(copy);

tg_tensor tgi_stacked(tg_planner *planner, const tg_tensor *tensor) {
    tg_tensor merged = *tensor;
    tg_merge_axes((tg_tensor *[]){&merged}, 1, 1);
    const int64_t shape[] = {tg_rows(tensor), tg_cols(tensor)};
    if (merged.rank > 2 || (shape[1] > 1 && tensor->stride[tensor->rank - 1] != 1))
        return tg_scratch(planner, tensor->dtype, 2, shape);
    tg_tensor matrix = tg_view(tensor->data, tensor->dtype, tensor->device, 2, shape);
    if (merged.rank == 2)
        matrix.stride[0] = merged.stride[0];
    return matrix;
}

static tg_status copy(tg_planner *planner, const tg_tensor *from, const tg_tensor *to) {
    return from->data == to->data
               ? TG_OK
               : tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(from), tg_arg_view(to)));
}

static tg_tensor shaped_like(const tg_tensor *scratch, const tg_tensor *tensor) {
    return tg_view(scratch->data, scratch->dtype, scratch->device, tensor->rank, tensor->shape);
}

tg_status tgi_stack(tg_planner *planner, const tg_tensor *input, tg_tensor *matrix) {
    *matrix = tgi_stacked(planner, input);
    tg_tensor to = shaped_like(matrix, input);
    return copy(planner, input, &to);
}

tg_status tgi_unstack(tg_planner *planner, const tg_tensor *matrix, const tg_tensor *output) {
    tg_tensor from = shaped_like(matrix, output);
    return copy(planner, &from, output);
}
