/* Memory and streams on the current GPU. */
#include "base/system/memory.h"
#include "gpu/cuda/driver.h"
#include "gpu/gpu.h"

#include <stdio.h>

tg_status tgi_gpu_alloc(size_t bytes, void **data) {
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    cudaError_t error = cudaMalloc(data, bytes);
    tgi_capture_restore(mode);
    char action[64];
    snprintf(action, sizeof action, "allocate %zu bytes on the GPU", bytes);
    return tgi_check_runtime(error, action);
}

void tgi_gpu_free(void *data) {
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    cudaFree(data);
    tgi_capture_restore(mode);
}

tg_status tgi_gpu_copy(void *to, const void *from, size_t bytes, tg_stream stream) {
    return tgi_check_runtime(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy");
}

tg_status tgi_gpu_synchronize(tg_stream stream) {
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    cudaError_t error = cudaStreamSynchronize(stream);
    tgi_capture_restore(mode);
    return tgi_check_runtime(error, "finish the stream's work");
}

tg_status tgi_gpu_stream_create(tg_stream *stream) {
    cudaStream_t made = NULL;
    cudaError_t error = cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking);
    *stream = made;
    return tgi_check_runtime(error, "create a stream");
}

void tgi_gpu_stream_destroy(tg_stream stream) { cudaStreamDestroy(stream); }

bool tgi_gpu_is_capturing(tg_stream stream) {
    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    /* The query fails for the legacy stream while a blocking one is captured. */
    return tgi_cu.capture_info(stream, &capturing, NULL, NULL, NULL, NULL) != CUDA_SUCCESS ||
           capturing != CU_STREAM_CAPTURE_STATUS_NONE;
}

tg_status tgi_gpu_memory(size_t *available, size_t *total) {
    return tgi_check_runtime(cudaMemGetInfo(available, total), "measure the GPU's memory");
}

bool tgi_gpu_can_reach(tg_device device, const void *data) {
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, data) != cudaSuccess) {
        cudaGetLastError();
        return true; /* a fault in earlier work; the launch reports it */
    }
    if (attributes.type != cudaMemoryTypeUnregistered)
        return true;
    /* Memory that a graph allocates is unknown to CUDA until the graph runs, and is no host memory either. */
    if (!tgi_is_backed(data))
        return true;
    int reaches_pageable = 0;
    cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, TG_CUDA_ORDINAL(device));
    return reaches_pageable;
}
