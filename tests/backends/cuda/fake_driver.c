#include "fake_driver.h"

#include "base/text.h"
#include "gpu/cuda/driver.h"
#include "gpu/gpu.h"

#include <stdlib.h>
#include <tilegym/inspect.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, performance-no-int-to-ptr, bugprone-reserved-identifier)

fake_driver driver = {.memory = (size_t)80 << 30};
static tgi_gpu_info info = {.name = "Fake H100"};

static CUresult load_module(CUmodule *module, const void *image) {
    driver.loads++;
    *module = (CUmodule)(uintptr_t)tgi_hash_text(0, image);
    return CUDA_SUCCESS;
}

static CUresult find_function(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    driver.launched = tgi_hash(driver.launched, (uintptr_t)function);
    return CUDA_SUCCESS;
}

static CUresult capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                             const CUgraphNode **nodes, size_t *count) {
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value) {
    return CUDA_SUCCESS;
}

static CUresult move_map(CUtensorMap *map, void *address) { return CUDA_SUCCESS; }

static CUresult encode_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                           const cuuint64_t *shape, const cuuint64_t *strides, const cuuint32_t *box,
                           const cuuint32_t *steps, CUtensorMapInterleave interleave,
                           CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                           CUtensorMapFloatOOBfill fill) {
    return CUDA_SUCCESS;
}

static CUresult encode_windows(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                               const cuuint64_t *shape, const cuuint64_t *strides, const int *first,
                               const int *last, cuuint32_t channels, cuuint32_t pixels,
                               const cuuint32_t *steps, CUtensorMapInterleave interleave,
                               CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                               CUtensorMapFloatOOBfill fill) {
    return CUDA_SUCCESS;
}

__attribute__((constructor)) static void install(void) {
    tg_describe_target("sm_90a", &info.target);
    tgi_cu = (tgi_driver){.load_module = load_module,
                          .find_function = find_function,
                          .set_function_attribute = set_attribute,
                          .launch = launch,
                          .encode_tensor_map = encode_map,
                          .encode_window_map = encode_windows,
                          .move_tensor_map = move_map,
                          .capture_info = capture_info};
}

cudaError_t __wrap_cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    *id = (uintptr_t)stream;
    return cudaSuccess;
}

cudaError_t __wrap_cudaMemsetAsync(void *data, int value, size_t bytes, cudaStream_t stream) {
    return cudaSuccess;
}

int tgi_gpu_count(const char **why_none) { return 1; }
const tgi_gpu_info *tgi_gpu_describe(tg_device device) { return &info; }
tg_status tgi_gpu_enter(tg_device device, tgi_gpu_scope *scope) { return TG_OK; }
void tgi_gpu_leave(const tgi_gpu_scope *scope) {}
tg_status tgi_gpu_copy(void *to, const void *from, size_t bytes, tg_stream stream) { return TG_OK; }
tg_status tgi_gpu_synchronize(tg_stream stream) { return TG_OK; }
void tgi_gpu_stream_destroy(tg_stream stream) {}
bool tgi_gpu_is_capturing(tg_stream stream) { return driver.is_capturing; }
bool tgi_gpu_can_reach(tg_device device, const void *data) { return true; }

tg_status tgi_gpu_stream_create(tg_stream *stream) {
    static uintptr_t last = 0x100;
    *stream = (tg_stream)++last;
    return TG_OK;
}

tg_status tgi_gpu_memory(size_t *available, size_t *total) {
    *available = driver.memory - driver.taken_by_others - driver.allocated;
    *total = driver.memory;
    return TG_OK;
}

/* Nothing reads the memory, so an address only has to hold its size. */
enum { SIZE_SHIFT = 8, NUMBER_SHIFT = 44 };

tg_status tgi_gpu_alloc(size_t bytes, void **data) {
    if (driver.taken_by_others + driver.allocated + bytes > driver.memory)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "the fake GPU is full");
    driver.allocated += bytes;
    *data = (void *)((uintptr_t)++driver.allocations << NUMBER_SHIFT | bytes << SIZE_SHIFT);
    return TG_OK;
}

void tgi_gpu_free(void *data) {
    driver.frees++;
    driver.allocated -= (uintptr_t)data % ((uintptr_t)1 << NUMBER_SHIFT) >> SIZE_SHIFT;
}

// NOLINTEND(misc-unused-parameters, performance-no-int-to-ptr, bugprone-reserved-identifier)
