#include <tilegym/tiling.h>

enum { VECTOR_BYTES = 16, MAX_TMA_RANK = 5 };
#define MAX_TMA_STRIDE_BYTES (INT64_C(1) << 40)

static tg_order order_of(const tg_tensor *view, bool staged) {
    int rows = view->rank - 2, cols = view->rank - 1;
    if (view->shape[cols] > 1 && view->stride[cols] == 1)
        return TG_ORDER_ROWS;
    if (view->shape[rows] > 1 && view->stride[rows] == 1 && (staged || view->shape[cols] > 1))
        return TG_ORDER_COLS;
    return view->shape[cols] <= 1 ? TG_ORDER_ROWS : TG_ORDER_ANY;
}

static int contiguous_axis(const tg_tensor *view, tg_order order) {
    return view->rank - (order == TG_ORDER_ROWS ? 1 : 2);
}

static bool lines_are_aligned(const tg_tensor *view, tg_order order) {
    int64_t per_vector = VECTOR_BYTES / (int64_t)tg_dtype_size(view->dtype);
    for (int axis = 0; axis < view->rank; axis++)
        if (axis != contiguous_axis(view, order) && view->shape[axis] > 1 &&
            view->stride[axis] % per_vector != 0)
            return false;
    return order != TG_ORDER_ANY && tg_alignment(view) == VECTOR_BYTES;
}

tg_layout tg_layout_of(const tg_tensor *view, bool staged) {
    if (view->rank < 2)
        return (tg_layout){TG_ORDER_ANY, false};
    tg_order order = order_of(view, staged);
    int64_t line_bytes = view->shape[contiguous_axis(view, order)] * (int64_t)tg_dtype_size(view->dtype);
    return (tg_layout){order, lines_are_aligned(view, order) && line_bytes % VECTOR_BYTES == 0};
}

bool tg_fits_tma(const tg_tensor *tensor) {
    if (tensor->rank < 2 || tensor->rank > MAX_TMA_RANK || !lines_are_aligned(tensor, order_of(tensor, true)))
        return false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = tensor->shape[axis], stride = tensor->stride[axis];
        int64_t least = axis < tensor->rank - 2 ? 0 : 1,
                most = MAX_TMA_STRIDE_BYTES / (int64_t)tg_dtype_size(tensor->dtype);
        /* Coordinates are 32-bit, and a padded tile reaches past the extent. */
        if (extent < 1 || extent > INT32_MAX - 1024 || (extent > 1 && (stride < least || stride >= most)))
            return false;
    }
    return true;
}
