#include "gpu/cuda/driver.h"

#include <tilegym/op.h>

tgi_driver tgi_cu;

/* tgi_driver has each call's signature as of this version. */
enum { SIGNATURES_VERSION = 12000 };

const char *tgi_driver_load(void) {
    const struct {
        const char *name;
        void *slot;
    } calls[] = {
        {"cuGetErrorString", &tgi_cu.error_string},
        {"cuDevicePrimaryCtxRetain", &tgi_cu.retain_context},
        {"cuCtxGetCurrent", &tgi_cu.current_context},
        {"cuCtxPushCurrent", &tgi_cu.push_context},
        {"cuCtxPopCurrent", &tgi_cu.pop_context},
        {"cuModuleLoadData", &tgi_cu.load_module},
        {"cuModuleGetFunction", &tgi_cu.find_function},
        {"cuFuncSetAttribute", &tgi_cu.set_function_attribute},
        {"cuLaunchKernelEx", &tgi_cu.launch},
        {"cuTensorMapEncodeTiled", &tgi_cu.encode_tensor_map},
        {"cuTensorMapEncodeIm2col", &tgi_cu.encode_window_map},
        {"cuTensorMapReplaceAddress", &tgi_cu.move_tensor_map},
        {"cuStreamGetCaptureInfo", &tgi_cu.capture_info},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        enum cudaDriverEntryPointQueryResult found;
        cudaError_t error = cudaGetDriverEntryPointByVersion(calls[i].name, calls[i].slot, SIGNATURES_VERSION,
                                                             cudaEnableLegacyStream, &found);
        if (error != cudaSuccess || found != cudaDriverEntryPointSuccess)
            return calls[i].name;
    }
    return NULL;
}

static tg_status report(bool out_of_memory, const char *action, const char *reason, int code) {
    return tg_fail(out_of_memory ? TG_ERR_OUT_OF_MEMORY : TG_ERR_RUNTIME, "could not %s: %s (CUDA error %d)",
                   action, reason, code);
}

tg_status tgi_check_driver(CUresult result, const char *action) {
    if (result == CUDA_SUCCESS)
        return TG_OK;
    const char *reason = NULL;
    tgi_cu.error_string(result, &reason);
    return report(result == CUDA_ERROR_OUT_OF_MEMORY, action, reason ? reason : "unknown error", (int)result);
}

tg_status tgi_check_runtime(cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return TG_OK;
    cudaGetLastError(); /* a program that shares our runtime must not find this error later */
    return report(error == cudaErrorMemoryAllocation, action, cudaGetErrorString(error), (int)error);
}

enum cudaStreamCaptureMode tgi_capture_relax(void) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void tgi_capture_restore(enum cudaStreamCaptureMode mode) { cudaThreadExchangeStreamCaptureMode(&mode); }
