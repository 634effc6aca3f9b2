#include "dispatch/tensor/tensor.h"

#include "base/error.h"

#include <stdlib.h>

static bool has_valid_rank(const tg_tensor *tensor) {
    return tensor && tensor->rank >= 0 && tensor->rank <= TG_MAX_RANK;
}

/* Of values that are not negative. */
static int64_t saturating_product(int64_t first, int64_t second) {
    int64_t product = 0;
    return __builtin_mul_overflow(first, second, &product) ? INT64_MAX : product;
}

static int64_t leading_count(const tg_tensor *tensor, int axes) {
    int64_t count = 1;
    for (int axis = 0; axis < axes; axis++)
        count = saturating_product(count, tensor->shape[axis] > 0 ? tensor->shape[axis] : 0);
    return count;
}

tg_tensor tg_view(const void *data, tg_dtype dtype, tg_device device, int rank, const int64_t *shape) {
    tg_tensor tensor = {.data = (void *)data, .dtype = dtype, .device = device, .rank = rank};
    if (!has_valid_rank(&tensor))
        return tensor;
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape ? shape[axis] : -1;
        tensor.stride[axis] = stride;
        if (tensor.shape[axis] > 0)
            stride = saturating_product(stride, tensor.shape[axis]);
    }
    return tensor;
}

int64_t tg_element_count(const tg_tensor *tensor) {
    return has_valid_rank(tensor) ? leading_count(tensor, tensor->rank) : 0;
}

int64_t tg_rows(const tg_tensor *tensor) { return leading_count(tensor, tensor->rank - 1); }

int64_t tg_cols(const tg_tensor *tensor) { return tensor->rank > 0 ? tensor->shape[tensor->rank - 1] : 1; }

/* ---- Checks ---- */

tg_status tgi_check_shape(const tg_tensor *tensor, const char *label) {
    if (!has_valid_rank(tensor))
        return TGI_FAIL(TG_ERR_SHAPE, "%s has rank %d; expected 0 to %d", label, tensor->rank, TG_MAX_RANK);
    int64_t bytes = (int64_t)tg_dtype_size(tensor->dtype);
    if (bytes == 0)
        return TGI_FAIL(TG_ERR_DTYPE, "%s has dtype %d, which is no tg_dtype", label, (int)tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            return TGI_FAIL(TG_ERR_SHAPE, "%s has shape %s, with a negative extent", label,
                            tgi_shape_phrase(tensor).text);
        if (tensor->shape[axis] > 0) /* an empty tensor's other extents get multiplied too */
            bytes = saturating_product(bytes, tensor->shape[axis]);
    }
    if (bytes > TGI_MAX_BYTES)
        return TGI_FAIL(TG_ERR_SHAPE, "%s has shape %s, whose size overflows the limit of 2^53 bytes", label,
                        tgi_shape_phrase(tensor).text);
    return TG_OK;
}

tg_status tgi_check_tensor(const tg_tensor *tensor, const char *label) {
    TG_TRY(tgi_check_shape(tensor, label));
    if (tg_element_count(tensor) == 0)
        return TG_OK;
    int64_t room = TGI_MAX_BYTES / (int64_t)tg_dtype_size(tensor->dtype) - 1;
    for (int axis = 0; axis < tensor->rank && room >= 0; axis++) {
        int64_t stride = tensor->stride[axis] == INT64_MIN ? INT64_MAX : llabs(tensor->stride[axis]);
        room -= saturating_product(stride, tensor->shape[axis] - 1);
    }
    if (room < 0)
        return TGI_FAIL(TG_ERR_SHAPE, "%s is %s, whose span overflows the limit of 2^53 bytes", label,
                        tgi_layout_phrase(tensor).text);
    return TG_OK;
}

tgi_span tgi_span_of(const tg_tensor *tensor) {
    if (tg_element_count(tensor) == 0)
        return (tgi_span){0, 0};
    int64_t size = (int64_t)tg_dtype_size(tensor->dtype);
    tgi_span span = {0, size};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = (tensor->shape[axis] - 1) * tensor->stride[axis] * size;
        *(reach < 0 ? &span.begin : &span.end) += reach;
    }
    return span;
}

bool tgi_same_layout(const tg_tensor *first, const tg_tensor *second) {
    if (first->dtype != second->dtype || first->rank != second->rank)
        return false;
    bool empty = tg_element_count(first) == 0;
    for (int axis = 0; axis < first->rank; axis++) {
        if (first->shape[axis] != second->shape[axis])
            return false;
        if (!empty && first->shape[axis] > 1 && first->stride[axis] != second->stride[axis])
            return false;
    }
    return true;
}

tgi_phrase tgi_layout_phrase(const tg_tensor *tensor) {
    tgi_phrase phrase;
    tgi_writer writer = tgi_phrase_writer(&phrase);
    tgi_write(&writer, "%s %s with strides %s", tg_dtype_name(tensor->dtype), tgi_shape_phrase(tensor).text,
              tgi_list_phrase(tensor->rank, tensor->stride).text);
    return phrase;
}

/* ---- Views ---- */

/* What a view gives for bad arguments. Whatever uses it reports the rank. */
static const tg_tensor invalid_view = {.rank = -1};

static bool resolve_axis(const tg_tensor *tensor, int *axis) {
    if (!has_valid_rank(tensor))
        return false;
    if (*axis < 0)
        *axis += tensor->rank;
    return *axis >= 0 && *axis < tensor->rank;
}

tg_tensor tg_narrow(const tg_tensor *tensor, int axis, int64_t start, int64_t length) {
    if (!resolve_axis(tensor, &axis) || start < 0 || length < 0 || tensor->shape[axis] < start ||
        tensor->shape[axis] - start < length)
        return invalid_view;
    tg_tensor part = *tensor;
    part.shape[axis] = length;
    if (part.data && tg_element_count(&part) > 0)
        part.data = (char *)part.data + start * part.stride[axis] * (int64_t)tg_dtype_size(part.dtype);
    return part;
}

static void copy_axis(tg_tensor *to, int to_axis, const tg_tensor *from, int from_axis) {
    to->shape[to_axis] = from->shape[from_axis];
    to->stride[to_axis] = from->stride[from_axis];
}

tg_tensor tg_swap_axes(const tg_tensor *tensor, int first, int second) {
    if (!resolve_axis(tensor, &first) || !resolve_axis(tensor, &second))
        return invalid_view;
    tg_tensor swapped = *tensor;
    copy_axis(&swapped, first, tensor, second);
    copy_axis(&swapped, second, tensor, first);
    return swapped;
}

int tg_alignment(const tg_tensor *tensor) {
    const void *data = tensor->data;
    if (tgi_stand_in_slot(data) < 0)
        return tgi_alignment_of((uintptr_t)data);
    return tgi_alignment_of((uintptr_t)tgi_stand_in_offset(data) | (uintptr_t)tgi_stand_in_alignment(data));
}

static bool axes_join(tg_tensor *const *tensors, int count, int outer) {
    for (int i = 0; i < count; i++) {
        const tg_tensor *tensor = tensors[i];
        if ((uint64_t)tensor->stride[outer] !=
            (uint64_t)tensor->stride[outer + 1] * (uint64_t)tensor->shape[outer + 1])
            return false;
    }
    return true;
}

static void remove_axis(tg_tensor *tensor, int axis) {
    for (tensor->rank--; axis < tensor->rank; axis++)
        copy_axis(tensor, axis, tensor, axis + 1);
    tensor->shape[axis] = tensor->stride[axis] = 0;
}

void tg_merge_axes(tg_tensor *const *tensors, int count, int keep) {
    for (int i = 0; i < count; i++)
        if (!has_valid_rank(tensors[i]) || tensors[i]->rank != tensors[0]->rank)
            return;
    if (count < 1 || keep < 0)
        return;

    const tg_tensor *first = tensors[0];
    for (int axis = first->rank - keep - 1; axis >= 0; axis--) {
        int64_t extent = first->shape[axis];
        bool has_inner = axis + 1 < first->rank - keep;
        if (extent != 1 && !(has_inner && axes_join(tensors, count, axis)))
            continue;
        for (int i = 0; i < count; i++) {
            if (extent != 1)
                tensors[i]->shape[axis + 1] *= extent;
            remove_axis(tensors[i], axis);
        }
    }
}
