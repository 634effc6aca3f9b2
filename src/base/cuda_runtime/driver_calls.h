/* The driver, as runtime.c calls it. */
#ifndef TILEGYM_BASE_CUDA_RUNTIME_DRIVER_CALLS_H
#define TILEGYM_BASE_CUDA_RUNTIME_DRIVER_CALLS_H

#include <cuda.h>

/* By the names that the driver exports, which fix each one's signature. */
// clang-format off
#define TGI_DRIVER_CALLS(X)                                                                                  \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuGetProcAddress_v2) X(cuDeviceGetCount)           \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxGetCurrent)                \
    X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuMemAlloc_v2) X(cuMemFree_v2) X(cuMemGetInfo_v2)               \
    X(cuMemcpyAsync) X(cuMemsetD8Async) X(cuPointerGetAttributes) X(cuStreamCreate) X(cuStreamDestroy_v2)    \
    X(cuStreamSynchronize) X(cuStreamGetId) X(cuStreamBeginCapture_v2) X(cuStreamEndCapture)                 \
    X(cuThreadExchangeStreamCaptureMode) X(cuGraphInstantiateWithFlags) X(cuGraphUpload) X(cuGraphLaunch)    \
    X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuUserObjectCreate) X(cuUserObjectRelease)                     \
    X(cuGraphRetainUserObject) X(cuEventCreate) X(cuEventRecord) X(cuEventSynchronize)                       \
    X(cuEventElapsedTime_v2) X(cuEventDestroy_v2)
// clang-format on

/* A call that the driver lacks is NULL. */
typedef struct tgi_driver_calls {
#define DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    TGI_DRIVER_CALLS(DECLARE)
#undef DECLARE
} tgi_driver_calls;

#endif
