/* Allocation, copies and streams, on any device. */
#include "dispatch/tensor/memory.h"

#include "base/error.h"
#include "base/system/memory.h"
#include "base/thread.h"
#include "dispatch/tensor/device.h"
#include "dispatch/tensor/overlap.h"
#include "dispatch/tensor/tensor.h"

#include <stdlib.h>
#include <string.h>

static tg_status enter_gpu(tg_device device, tgi_gpu_scope *scope) {
    TG_TRY(tgi_check_device(device));
    return tgi_gpu_enter(device, scope);
}

static tg_status allocate(tg_device device, size_t bytes, void **data) {
    if (device == TG_HOST) {
        if (!(*data = tgi_aligned_alloc(TGI_WORKSPACE_ALIGNMENT, bytes)))
            return TGI_FAIL(TG_ERR_OUT_OF_MEMORY, "the host has no room for %zu bytes", bytes);
        return TG_OK;
    }
    tgi_gpu_scope scope;
    TG_TRY(enter_gpu(device, &scope));
    tg_status status = tgi_gpu_alloc(bytes, data);
    tgi_gpu_leave(&scope);
    return status;
}

/* ---- How much there is ---- */

tg_status tg_device_memory(tg_device device, size_t *available, size_t *total) {
    size_t unread;
    available = available ? available : &unread;
    total = total ? total : &unread;
    if (device == TG_HOST) {
        tgi_host_memory(available, total);
        return TG_OK;
    }
    tgi_gpu_scope scope;
    TG_TRY(enter_gpu(device, &scope));
    tg_status status = tgi_gpu_memory(available, total);
    tgi_gpu_leave(&scope);
    return status;
}

/* ---- Tensors ---- */

static size_t byte_count(const tg_tensor *tensor) {
    return (size_t)tg_element_count(tensor) * tg_dtype_size(tensor->dtype);
}

static tg_tensor row_major(const tg_tensor *tensor, const void *data) {
    return tg_view(data, tensor->dtype, tensor->device, tensor->rank, tensor->shape);
}

static tg_status allocate_tensor(tg_tensor *tensor) {
    if (!tensor)
        return TGI_FAIL(TG_ERR_ARGUMENT, "the tensor is NULL");
    TG_TRY(tgi_check_device(tensor->device));
    TG_TRY(tgi_check_shape(tensor, "the tensor"));
    void *data = NULL;
    if (byte_count(tensor) > 0)
        TG_TRY(allocate(tensor->device, byte_count(tensor), &data));
    *tensor = row_major(tensor, data);
    return TG_OK;
}

tg_status tg_alloc(tg_tensor *tensor) { return tgi_blame("tg_alloc", allocate_tensor(tensor)); }

void tg_free(tg_tensor *tensor) {
    if (!tensor || !tensor->data)
        return;
    tgi_gpu_scope scope;
    if (tensor->device == TG_HOST) {
        tgi_aligned_free(tensor->data);
    } else if (enter_gpu(tensor->device, &scope) == TG_OK) {
        tgi_gpu_free(tensor->data);
        tgi_gpu_leave(&scope);
    }
    tensor->data = NULL;
}

static tg_status check_copy_operand(const tg_tensor *tensor, const char *label) {
    if (!tensor)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is NULL", label);
    TG_TRY(tgi_check_device(tensor->device));
    TG_TRY(tgi_check_shape(tensor, label));
    tg_tensor dense = row_major(tensor, NULL);
    if (!tgi_same_layout(tensor, &dense))
        return TGI_FAIL(TG_ERR_SHAPE, "%s is %s; expected row-major strides %s", label,
                        tgi_layout_phrase(tensor).text, tgi_list_phrase(dense.rank, dense.stride).text);
    if (!tensor->data && byte_count(tensor) > 0)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s has shape %s, but its data is NULL", label,
                        tgi_shape_phrase(tensor).text);
    return TG_OK;
}

static tg_status copy_with_gpu(const tg_tensor *to, const tg_tensor *from, tg_stream stream) {
    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(to->device == TG_HOST ? from->device : to->device, &scope));
    tg_status status = tgi_gpu_copy(to->data, from->data, byte_count(to), stream);
    if (status == TG_OK && (to->device == TG_HOST || from->device == TG_HOST))
        status = tgi_gpu_synchronize(stream);
    tgi_gpu_leave(&scope);
    return status;
}

static tg_status copy(const tg_tensor *to, const tg_tensor *from, tg_stream stream) {
    TG_TRY(check_copy_operand(to, "the destination"));
    TG_TRY(check_copy_operand(from, "the source"));
    if (!tgi_same_layout(to, from))
        return TGI_FAIL(to->dtype == from->dtype ? TG_ERR_SHAPE : TG_ERR_DTYPE,
                        "the destination is %s %s, but the source is %s %s", tg_dtype_name(to->dtype),
                        tgi_shape_phrase(to).text, tg_dtype_name(from->dtype), tgi_shape_phrase(from).text);
    if (byte_count(to) == 0 || to->data == from->data)
        return TG_OK;
    if (tgi_overlap_of(to, from) != TGI_DISJOINT)
        return TGI_FAIL(TG_ERR_OVERLAP, "the %zu bytes at %p overlap their source at %p", byte_count(to),
                        to->data, from->data);
    if (to->device != TG_HOST || from->device != TG_HOST)
        return copy_with_gpu(to, from, stream);
    memcpy(to->data, from->data, byte_count(to));
    return TG_OK;
}

tg_status tg_copy(const tg_tensor *to, const tg_tensor *from, tg_stream stream) {
    return tgi_blame("tg_copy", copy(to, from, stream));
}

/* ---- Streams ---- */

tg_status tg_stream_create(tg_device device, tg_stream *stream) {
    if (!stream)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_stream_create: stream is NULL");
    *stream = NULL;
    if (device == TG_HOST)
        return TG_OK;
    tgi_gpu_scope scope;
    TG_TRY(enter_gpu(device, &scope));
    tg_status status = tgi_gpu_stream_create(stream);
    tgi_gpu_leave(&scope);
    return status;
}

void tg_stream_destroy(tg_device device, tg_stream stream) {
    tgi_gpu_scope scope;
    if (!stream || device == TG_HOST || enter_gpu(device, &scope) != TG_OK)
        return;
    tgi_gpu_stream_destroy(stream);
    tgi_gpu_leave(&scope);
}

tg_status tg_synchronize(tg_device device, tg_stream stream) {
    if (device == TG_HOST)
        return TG_OK;
    tgi_gpu_scope scope;
    TG_TRY(enter_gpu(device, &scope));
    tg_status status = tgi_gpu_synchronize(stream);
    tgi_gpu_leave(&scope);
    return status;
}

/* ---- The host's workspaces ---- */

static _Thread_local tgi_host_workspace kept;

static void drop_workspace(void) {
    tgi_aligned_free(kept.data);
    kept = (tgi_host_workspace){0};
}

tg_status tgi_host_workspace_borrow(size_t bytes, tgi_host_workspace *loan) {
    static _Thread_local tgi_cleanup cleanup = {.run = drop_workspace};
    if (kept.size < bytes) {
        drop_workspace();
        TG_TRY(allocate(TG_HOST, bytes, &kept.data));
        kept.size = bytes;
        tgi_at_thread_exit(&cleanup);
    }
    *loan = kept;
    kept = (tgi_host_workspace){0};
    return TG_OK;
}

void tgi_host_workspace_return(tgi_host_workspace loan) {
    if (kept.data)
        drop_workspace();
    kept = loan;
}
