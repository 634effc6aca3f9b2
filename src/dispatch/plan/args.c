/* A kernel's arguments, as plan() writes them. tg_record checks them. */
#include <tilegym/plan.h>

static tg_arg tensor_arg(tg_arg_kind kind, const tg_tensor *tensor, tg_dtype dtype_if_absent) {
    if (!tensor)
        return (tg_arg){.kind = kind, .absent = true, .tensor.dtype = dtype_if_absent};
    return (tg_arg){.kind = kind, .tensor = *tensor};
}

tg_arg tg_arg_view(const tg_tensor *tensor) { return tensor_arg(TG_ARG_VIEW, tensor, TG_F32); }

tg_arg tg_arg_index_view(const tg_tensor *tensor) { return tensor_arg(TG_ARG_VIEW, tensor, TG_I64); }

tg_arg tg_arg_column(const tg_tensor *tensor) {
    tg_arg arg = tg_arg_view(tensor);
    if (!tensor || tensor->rank < 0)
        return arg;
    if (tensor->rank < TG_MAX_RANK)
        arg.tensor.shape[tensor->rank] = arg.tensor.stride[tensor->rank] = 1;
    arg.tensor.rank++; /* tg_record refuses one axis too many */
    return arg;
}

tg_arg tg_arg_staged(const tg_tensor *tensor, int tile_rows, int tile_cols) {
    tg_arg arg = tg_arg_view(tensor);
    arg.staged_tile[0] = tile_rows;
    arg.staged_tile[1] = tile_cols;
    return arg;
}

tg_arg tg_arg_result(const tg_tensor *tensor) {
    tg_arg arg = tg_arg_view(tensor);
    arg.is_result = true;
    return arg;
}

tg_arg tg_arg_pointer(const tg_tensor *tensor) { return tensor_arg(TG_ARG_POINTER, tensor, TG_F32); }

tg_arg tg_arg_int(int64_t value) { return (tg_arg){.kind = TG_ARG_INT, .value.i = value}; }

tg_arg tg_arg_float(double value) { return (tg_arg){.kind = TG_ARG_FLOAT, .value.f = value}; }

tg_arg tg_arg_const(int32_t value) { return (tg_arg){.kind = TG_ARG_CONST, .value.i = value}; }

tg_arg tg_arg_attr(const char *name) { return (tg_arg){.kind = TG_ARG_ATTR, .value.s = name}; }
