#include "backends/cuda/modules.h"

#include "backends/cubin.h"
#include "gpu/cuda/driver.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct module {
    const tg_table *table;
    tg_toolchain toolchain;
    tg_device device;
    const char *source;
    const void *image;       /* an imported cubin, which takes the place of the source */
    pthread_mutex_t loading; /* guards what follows, so that other kernels compile meanwhile */
    CUfunction function;
    tgi_needs needs;
    int shared_bytes;
} module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *modules; /* a tsearch tree */

static int compare(const void *left, const void *right) {
    const module *a = left, *b = right;
    if (a->table != b->table)
        return (uintptr_t)a->table < (uintptr_t)b->table ? -1 : 1;
    if (a->image != b->image)
        return (uintptr_t)a->image < (uintptr_t)b->image ? -1 : 1;
    if (a->toolchain != b->toolchain)
        return (int)a->toolchain - (int)b->toolchain;
    return a->device != b->device ? a->device - b->device : strcmp(a->source, b->source);
}

static module *insert(const module *key) {
    size_t length = strlen(key->source) + 1;
    module *added = malloc(sizeof *added + length);
    if (!added)
        return NULL;
    *added = *key;
    added->source = memcpy(added + 1, key->source, length);
    pthread_mutex_init(&added->loading, NULL);
    if (tsearch(added, &modules, compare))
        return added;
    free(added);
    return NULL;
}

static tg_status load(const tgi_jit_request *request, module *kept) {
    const void *image = kept->image;
    tgi_cubin cubin = {0};
    tg_kernel_report report = {0};
    tg_status status = image ? TG_OK : tgi_jit_build(request, &cubin, &report);
    if (status != TG_OK)
        return status;
    if (!image)
        tgi_read_needs(request, &cubin, &report, &kept->needs);
    CUmodule loaded;
    CUresult result = tgi_cu.load_module(&loaded, image ? image : cubin.image);
    free(cubin.image);
    if (result == CUDA_SUCCESS)
        result = tgi_cu.find_function(&kept->function, loaded, request->name);
    if (result == CUDA_ERROR_NOT_FOUND && request->portable)
        return tg_fail(
            TG_ERR_RUNTIME,
            "%s: the driver loaded its PTX, but then has no function %s; ZLUDA does so with PTX that "
            "it cannot translate",
            request->label, request->name);
    status = tgi_check_driver(result, request->portable ? "load its PTX" : "load its cubin");
    bool too_new = result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
                   result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_NOT_SUPPORTED;
    if (too_new) {
        int driver = 0;
        cudaDriverGetVersion(&driver);
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "%s: %s; the driver supports CUDA %d.%d, and may be older than the compiler",
                       request->label, tg_last_error(), driver / 1000, driver % 1000 / 10);
    }
    return status == TG_OK ? TG_OK : tg_fail(status, "%s: %s", request->label, tg_last_error());
}

static tg_status make_ready(module *kept, const tgi_jit_request *request, int shared_bytes) {
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    tg_status status = kept->function ? TG_OK : load(request, kept);
    if (status == TG_OK && shared_bytes > kept->shared_bytes) {
        CUresult result = tgi_cu.set_function_attribute(
            kept->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
        status = tgi_check_driver(result, "reserve the kernel's shared memory");
        kept->shared_bytes = status == TG_OK ? shared_bytes : kept->shared_bytes;
    }
    tgi_capture_restore(mode);
    return status;
}

static tg_status find_function(const tgi_jit_request *request, const void *image, tg_device device,
                               int shared_bytes, CUfunction *function, const tgi_needs **needs) {
    const module key = {.table = request->table,
                        .toolchain = request->toolchain,
                        .device = device,
                        .source = request->source,
                        .image = image};
    pthread_mutex_lock(&lock);
    module **found = tfind(&key, &modules, compare);
    module *kept = found ? *found : insert(&key);
    pthread_mutex_unlock(&lock);
    if (!kept)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate a record of %s", request->label);

    pthread_mutex_lock(&kept->loading);
    tg_status status = make_ready(kept, request, shared_bytes);
    *function = kept->function;
    *needs = &kept->needs;
    pthread_mutex_unlock(&kept->loading);
    return status;
}

tg_status tgi_module_function(const tgi_jit_request *request, tg_device device, int shared_bytes,
                              CUfunction *function, const tgi_needs **needs) {
    return find_function(request, NULL, device, shared_bytes, function, needs);
}

tg_status tgi_gpu_load_cubin(const void *image, const char *symbol, tg_device device,
                             tgi_cubin_launch *launch) {
    const tgi_jit_request request = {.name = symbol, .label = symbol, .source = ""};
    const tgi_needs *none;
    return find_function(&request, image, device, launch->shared_bytes, &launch->function, &none);
}

tg_status tgi_gpu_launch_cubin(const tgi_cubin_launch *launch, void **parameters, tg_stream stream) {
    const CUlaunchConfig config = {
        .gridDimX = (unsigned)launch->grid[0],
        .gridDimY = (unsigned)launch->grid[1],
        .gridDimZ = (unsigned)launch->grid[2],
        .blockDimX = (unsigned)launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)launch->shared_bytes,
        .hStream = stream,
    };
    return tgi_check_driver(tgi_cu.launch(&config, launch->function, parameters, NULL), "launch the kernel");
}
