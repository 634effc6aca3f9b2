/* The driver calls that the CUDA Runtime lacks or makes slower, and CUDA's errors as statuses. */
#ifndef TILEGYM_GPU_CUDA_DRIVER_H
#define TILEGYM_GPU_CUDA_DRIVER_H

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <tilegym/tilegym.h>

typedef struct tgi_driver {
    __typeof__(cuGetErrorString) *error_string;
    __typeof__(cuDevicePrimaryCtxRetain) *retain_context;
    __typeof__(cuCtxGetCurrent) *current_context;
    __typeof__(cuCtxPushCurrent) *push_context;
    __typeof__(cuCtxPopCurrent) *pop_context;
    __typeof__(cuModuleLoadData) *load_module;
    __typeof__(cuModuleGetFunction) *find_function;
    __typeof__(cuFuncSetAttribute) *set_function_attribute;
    __typeof__(cuLaunchKernelEx) *launch;
    __typeof__(cuTensorMapEncodeTiled) *encode_tensor_map;
    __typeof__(cuTensorMapEncodeIm2col) *encode_window_map;
    __typeof__(cuTensorMapReplaceAddress) *move_tensor_map;
    CUresult (*capture_info)(CUstream, CUstreamCaptureStatus *, cuuint64_t *id, CUgraph *,
                             const CUgraphNode **, size_t *);
} tgi_driver;

/* Filled in whenever tgi_gpu_count() is not 0. */
extern tgi_driver tgi_cu;
/* NULL, or the name of a call that the driver lacks. */
const char *tgi_driver_load(void);

/* TG_OK for success; else a failure that says "could not `action`", and why. */
tg_status tgi_check_driver(CUresult result, const char *action);
tg_status tgi_check_runtime(cudaError_t error, const char *action);

/* Allocating or loading would spoil a graph capture that is under way, on any thread. Between these two
 * calls it does not. */
enum cudaStreamCaptureMode tgi_capture_relax(void);
void tgi_capture_restore(enum cudaStreamCaptureMode mode);

#endif
