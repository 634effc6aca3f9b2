/* Optional: converts between tg_tensor and DLPack's DLTensor. No element is copied, and nothing is owned.
 *
 * tilegym does not ship DLPack. Include your copy of its header first, or have it at <dlpack/dlpack.h>. */
#ifndef TILEGYM_DLPACK_H
#define TILEGYM_DLPACK_H

#if !defined(DLPACK_MAJOR_VERSION) && !defined(DLPACK_VERSION)
#include <dlpack/dlpack.h>
#endif
#include <tilegym/op.h>

/* DLPack's type code for a dtype, or -1. They are numbers here because older headers name only some. */
static inline int tg_dlpack_code(tg_dtype dtype) {
    switch (dtype) {
    case TG_I4X2:
    case TG_I8:
    case TG_I32:
    case TG_I64:
        return 0;
    case TG_U4X2:
    case TG_U8:
        return 1;
    case TG_F16:
    case TG_F32:
    case TG_F64:
        return 2;
    case TG_BF16:
        return 4;
    case TG_BOOL:
        return 6;
    case TG_F8E4M3:
        return 10;
    case TG_F8E5M2:
        return 12;
    case TG_F8E8M0:
        return 14;
    case TG_F4E2M1X2:
        return 17;
    default:
        return -1;
    }
}

/* A pair is two lanes of 4 bits. */
static inline int tg_dlpack_lanes(tg_dtype dtype) { return TG_TYPE(dtype) & TG_PAIRS ? 2 : 1; }

/* TG_NO_DTYPE for a type that tilegym does not have. */
static inline tg_dtype tg_dtype_from_dlpack(DLDataType type) {
    for (int each = TG_F32; each <= TG_F4E2M1X2; each++) {
        tg_dtype dtype = (tg_dtype)each;
        if (tg_dlpack_code(dtype) == type.code && tg_dlpack_lanes(dtype) == type.lanes &&
            8 * tg_dtype_size(dtype) == (size_t)type.bits * type.lanes)
            return dtype;
    }
    return TG_NO_DTYPE;
}

/* Pinned memory counts as the host's, and managed memory as its GPU's.
 *
 * A tensor that has elements and no memory is refused: its data is NULL, or in the first 64 KiB of addresses.
 * PyTorch exports a view of such a tensor as NULL plus the view's offset. Past 64 KiB that looks like any
 * other address, so the caller must know that the tensor has storage. */
static inline tg_status tg_from_dlpack(const DLTensor *from, tg_tensor *to) {
    tg_dtype dtype = tg_dtype_from_dlpack(from->dtype);
    if (dtype == TG_NO_DTYPE)
        return tg_fail(
            TG_ERR_DTYPE,
            "expected f32, f16, bf16, e4m3, e5m2, e8m0, i8, u8, i32, i64, bool or 4-bit pairs, got "
            "DLPack's type code %d with %d bits and %d lanes",
            from->dtype.code, from->dtype.bits, from->dtype.lanes);
    if (from->ndim < 0 || from->ndim > TG_MAX_RANK)
        return tg_fail(TG_ERR_SHAPE, "expected at most %d axes, got %d", TG_MAX_RANK, from->ndim);

    DLDevice device = from->device;
    bool on_host = device.device_type == kDLCPU || device.device_type == kDLCUDAHost;
    bool on_gpu = device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
    if (!on_host && !(on_gpu && device.device_id >= 0 && device.device_id < INT32_MAX))
        return tg_fail(TG_ERR_DEVICE, "expected the host or a CUDA GPU, got DLPack's device type %d, id %d",
                       (int)device.device_type, device.device_id);

    bool is_empty = false;
    for (int axis = 0; axis < from->ndim; axis++)
        is_empty = is_empty || from->shape[axis] == 0;
    if (!is_empty && (uintptr_t)from->data < 0x10000)
        return tg_fail(TG_ERR_ARGUMENT, "the tensor has no memory: its data is NULL plus %llu bytes",
                       (unsigned long long)(uintptr_t)from->data + from->byte_offset);

    const char *data = from->data ? (const char *)from->data + from->byte_offset : NULL;
    *to = tg_view(data, dtype, on_host ? TG_HOST : TG_CUDA(device.device_id), from->ndim, from->shape);
    /* By way of bytes, which wrap: CuPy divides a negative byte stride by the size as if it were unsigned. */
    int64_t size = (int64_t)tg_dtype_size(dtype);
    for (int axis = 0; from->strides && axis < from->ndim; axis++)
        to->stride[axis] = (int64_t)((uint64_t)from->strides[axis] * (uint64_t)size) / size;
    return TG_OK;
}

/* The result points at from->shape and from->stride, so `from` must outlive it. */
static inline tg_status tg_to_dlpack(tg_tensor *from, DLTensor *to) {
    int code = tg_dlpack_code(from->dtype);
    if (code < 0)
        return tg_fail(TG_ERR_DTYPE, "expected a tg_dtype, got %d", (int)from->dtype);
    to->data = from->data;
    to->byte_offset = 0;
    to->device.device_type = from->device == TG_HOST ? kDLCPU : kDLCUDA;
    to->device.device_id = from->device == TG_HOST ? 0 : TG_CUDA_ORDINAL(from->device);
    to->dtype.code = (uint8_t)code;
    to->dtype.lanes = (uint16_t)tg_dlpack_lanes(from->dtype);
    to->dtype.bits = (uint8_t)(8 * tg_dtype_size(from->dtype) / to->dtype.lanes);
    to->ndim = from->rank;
    to->shape = from->shape;
    to->strides = from->stride;
    return TG_OK;
}

#endif
