#include "harness/cases/layout.h"

#include <stdlib.h>

int tgh_far_axis(const tg_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank - 1; axis++)
        if (tensor->shape[axis] > 1)
            return axis;
    return -1;
}

int64_t tgh_bytes_before(const tg_tensor *tensor) {
    int64_t elements = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->stride[axis] < 0)
            elements -= tensor->stride[axis] * (tensor->shape[axis] - 1);
    return elements * (int64_t)tg_dtype_size(tensor->dtype);
}

int64_t tgh_bytes_spanned(const tg_tensor *tensor) {
    int64_t elements = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements += llabs(tensor->stride[axis]) * (tensor->shape[axis] - 1);
    return elements * (int64_t)tg_dtype_size(tensor->dtype);
}

/* Puts the last index of the far axis more than 2^31 elements from the first, with room for guards between.
 */
static void stretch(tg_tensor *tensor) {
    int axis = tgh_far_axis(tensor);
    if (axis < 0)
        return;
    int64_t reach = tg_ceil_div(INT64_C(1) << 31, tensor->shape[axis] - 1);
    tensor->stride[axis] =
        tgh_round_up(reach + tensor->stride[axis], TGH_ALIGNMENT) + INT64_C(4) * TGH_GUARD_BYTES;
}

void tgh_lay_out(tg_tensor *tensor, tgh_layout layout) {
    int64_t size = (int64_t)tg_dtype_size(tensor->dtype), vector = TGH_ALIGNMENT / size;
    int64_t step = layout == TGH_STRIDED ? 2 : 1;
    for (int i = 0; i < tensor->rank; i++) {
        int axis = layout == TGH_PERMUTED ? i : tensor->rank - 1 - i;
        bool backwards = layout == TGH_REVERSED || (layout == TGH_FLIPPED && i > 0);
        tensor->stride[axis] = backwards ? -step : step;
        int64_t extent = tensor->shape[axis] ? tensor->shape[axis] : 1;
        if (layout == TGH_PADDED && i == 0)
            extent = tgh_round_up(extent, vector) + vector;
        step *= extent + (layout == TGH_GAPPED && i > 0);
    }
    tensor->data = NULL;
    if (tg_element_count(tensor) == 0)
        return;
    if (layout == TGH_FAR)
        stretch(tensor);
    int64_t address = TGH_GUARD_BYTES + tgh_bytes_before(tensor) + (layout == TGH_MISALIGNED ? size : 0);
    tensor->data = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}
