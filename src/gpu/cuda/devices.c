/* Finding the GPUs, and making one current. */
#include "gpu/cuda/driver.h"
#include "gpu/cuda/portable.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct gpu {
    tgi_gpu_info info;
    _Atomic(CUcontext) context; /* the primary one; retained on first use, since that costs memory */
} gpu;

static pthread_once_t discovery = PTHREAD_ONCE_INIT;
static gpu *gpus;
static int gpu_count;
static char why_no_gpu[256];

static bool describe(int ordinal, tgi_gpu_info *info) {
    struct cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess)
        return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->target = (tg_target){.arch = properties.major * 10 + properties.minor,
                               .sm_count = properties.multiProcessorCount,
                               .shared_bytes = (int32_t)properties.sharedMemPerBlockOptin,
                               .l2_bytes = properties.l2CacheSize};
    tgi_choose_portable(info);
    /* By name, since the H800 and the H20 are the same chip with that speed taken away. */
    info->target.fast_doubles =
        info->target.arch == 90 && (strstr(info->name, "H100") || strstr(info->name, "H200"));
    return true;
}

static void explain_failure(cudaError_t error) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        snprintf(why_no_gpu, sizeof why_no_gpu, "no NVIDIA driver is installed");
    else if (error == cudaErrorInsufficientDriver)
        snprintf(why_no_gpu, sizeof why_no_gpu,
                 "the NVIDIA driver supports CUDA %d.%d, and this build needs %d.0 or later", driver / 1000,
                 driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        snprintf(why_no_gpu, sizeof why_no_gpu, "CUDA reports: %s", cudaGetErrorString(error));
}

static void discover(void) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0) {
        explain_failure(error == cudaSuccess ? cudaErrorNoDevice : error);
        return;
    }
    const char *missing = tgi_driver_load();
    if (missing) {
        snprintf(why_no_gpu, sizeof why_no_gpu, "the NVIDIA driver lacks %s", missing);
        return;
    }
    gpus = calloc((size_t)count, sizeof *gpus);
    while (gpus && gpu_count < count && describe(gpu_count, &gpus[gpu_count].info))
        gpu_count++;
    if (gpu_count == 0)
        explain_failure(gpus ? cudaGetLastError() : cudaErrorMemoryAllocation);
}

int tgi_gpu_count(const char **why_none) {
    pthread_once(&discovery, discover);
    if (why_none && gpu_count == 0)
        *why_none = why_no_gpu;
    return gpu_count;
}

const tgi_gpu_info *tgi_gpu_describe(tg_device device) { return &gpus[TG_CUDA_ORDINAL(device)].info; }

tg_status tgi_gpu_enter(tg_device device, tgi_gpu_scope *scope) {
    gpu *wanted = &gpus[TG_CUDA_ORDINAL(device)];
    CUcontext context = atomic_load_explicit(&wanted->context, memory_order_acquire), current = NULL;
    scope->switched = false;
    if (!context) { /* threads that race here retain the same context */
        tg_status status =
            tgi_check_driver(tgi_cu.retain_context(&context, TG_CUDA_ORDINAL(device)), "start the GPU");
        if (status != TG_OK)
            return status;
        atomic_store_explicit(&wanted->context, context, memory_order_release);
    }
    tgi_cu.current_context(&current);
    if (current == context)
        return TG_OK;
    tg_status status = tgi_check_driver(tgi_cu.push_context(context), "make the GPU current");
    /* A thread with no context keeps GPU 0's, as its first Runtime call would, and saves switching again. */
    scope->switched = status == TG_OK && (current || device != TG_CUDA(0));
    return status;
}

void tgi_gpu_leave(const tgi_gpu_scope *scope) {
    CUcontext left;
    if (scope->switched)
        tgi_cu.pop_context(&left);
}
