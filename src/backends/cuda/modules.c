#include "backends/cuda/modules.h"

#include "backends/cubin.h"
#include "backends/jit/notice.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/system/threads.h"
#include "gpu/cuda/driver.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The kernels that a process builds on a guess. Each keeps its cubin until a call loads it. */
enum { MOST_BUILT_AHEAD = 512 };

typedef struct module {
    tgi_jit_request request;
    tg_device device;  /* TG_HOST in a record that only has a key */
    const void *image; /* an imported cubin, which takes the place of the source */
    atomic_bool is_built, is_queued[TGI_URGENCIES];
    pthread_mutex_t loading; /* guards what follows, so that other kernels compile meanwhile */
    tg_kernel_report report;
    tgi_cubin cubin; /* from its build to its load */
    CUfunction function;
    tgi_needs needs;
    int shared_bytes;
} module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *modules; /* a tsearch tree */

static int compare(const void *left, const void *right) {
    const module *first = left, *second = right;
    const tgi_jit_request *a = &first->request, *b = &second->request;
    const uintptr_t pairs[][2] = {{(uintptr_t)a->table, (uintptr_t)b->table},
                                  {(uintptr_t)first->image, (uintptr_t)second->image},
                                  {(uintptr_t)first->device, (uintptr_t)second->device},
                                  {a->toolchain, b->toolchain},
                                  {(uintptr_t)a->arch, (uintptr_t)b->arch},
                                  {a->portable, b->portable}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return strcmp(a->source, b->source);
}

static module *insert(const tgi_jit_request *request, const void *image, tg_device device) {
    module *added =
        malloc(sizeof *added + strlen(request->source) + strlen(request->name) + strlen(request->label) + 3);
    if (!added)
        return NULL;
    *added = (module){.request = *request, .device = device, .image = image, .is_built = image != NULL};
    char *text = (char *)(added + 1);
    const char **strings[] = {&added->request.source, &added->request.name, &added->request.label};
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        const char *borrowed = *strings[i];
        *strings[i] = text;
        text = stpcpy(text, borrowed) + 1;
    }
    pthread_mutex_init(&added->loading, NULL);
    if (tsearch(added, &modules, compare))
        return added;
    free(added);
    return NULL;
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }
/* A worker may be here when the program forks, and a child can still ask for keys. */
static void watch_for_forks(void) { tgi_at_fork(take_lock, release_lock, release_lock); }

/* NULL, with a message, if memory is short. */
static module *find_module(const tgi_jit_request *request, const void *image, tg_device device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    const module key = {.request = *request, .device = device, .image = image};
    take_lock();
    module **found = tfind(&key, &modules, compare);
    module *kept = found ? *found : insert(request, image, device);
    release_lock();
    if (!kept)
        tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate a record of %s", request->label);
    return kept;
}

tg_status tgi_module_key(const tgi_jit_request *request, tg_kernel_report *report) {
    if (tgi_setting("TILEGYM_LINE_INFO")) /* it is in the key, and not in the request */
        return tgi_jit_key(request, report);
    module *kept = find_module(request, NULL, TG_HOST);
    if (!kept)
        return TG_ERR_OUT_OF_MEMORY;
    pthread_mutex_lock(&kept->loading);
    tg_status status = kept->report.key[0] ? TG_OK : tgi_jit_key(request, &kept->report);
    memcpy(report->key, kept->report.key, sizeof report->key);
    pthread_mutex_unlock(&kept->loading);
    return status;
}

/* ---- Building ---- */

static tg_status build(module *kept) {
    if (kept->is_built)
        return TG_OK;
    TG_TRY(tgi_jit_build(&kept->request, &kept->cubin, &kept->report));
    tgi_read_needs(&kept->request, &kept->cubin, &kept->report, &kept->needs);
    kept->is_built = true;
    return TG_OK;
}

typedef struct build_job {
    tgi_job job;
    module *kept;
} build_job;

/* After a failure, the call that wants the kernel tries again, and reports it. */
static void build_unless_taken(tgi_job *job) {
    module *kept = ((build_job *)job)->kept;
    if (pthread_mutex_trylock(&kept->loading) != 0)
        return;
    (void)build(kept);
    pthread_mutex_unlock(&kept->loading);
}

void tgi_module_build_soon(const tgi_jit_request *request, tg_device device, tgi_turn turn) {
    static atomic_int built_ahead;
    bool is_guess = turn.urgency == TGI_AHEAD;
    module *kept = is_guess && built_ahead >= MOST_BUILT_AHEAD ? NULL : find_module(request, NULL, device);
    if (!kept || kept->is_built || atomic_exchange(&kept->is_queued[turn.urgency], true))
        return;
    built_ahead += is_guess;
    build_job *wanted = malloc(sizeof *wanted);
    if (!wanted)
        return;
    *wanted = (build_job){{.run = build_unless_taken, .turn = turn}, kept};
    tgi_submit(&wanted->job);
}

/* ---- Loading ---- */

static tg_status load(const tgi_jit_request *request, module *kept) {
    CUmodule loaded;
    CUresult result = tgi_cu.load_module(&loaded, kept->image ? kept->image : kept->cubin.image);
    if (result == CUDA_SUCCESS)
        result = tgi_cu.find_function(&kept->function, loaded, request->name);
    if (result == CUDA_ERROR_NOT_FOUND && request->portable)
        return tg_fail(
            TG_ERR_RUNTIME,
            "%s: the driver loaded its PTX, but then has no function %s; ZLUDA does so with PTX that "
            "it cannot translate",
            request->label, request->name);
    tg_status status = tgi_check_driver(result, request->portable ? "load its PTX" : "load its cubin");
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

/* `start` is when the call began to wait for the kernel. */
static tg_status load_first_time(const tgi_jit_request *request, module *kept, double start) {
    double built = tgi_seconds();
    TG_TRY(load(request, kept));
    free(kept->cubin.image);
    kept->cubin = (tgi_cubin){0};
    tgi_log("%s is on the GPU: the call waited %.1f ms for its code, and %.1f ms for the driver",
            request->label, 1e3 * (built - start), 1e3 * (tgi_seconds() - built));
    return TG_OK;
}

static tg_status make_ready(module *kept, const tgi_jit_request *request, int shared_bytes, double start) {
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    tg_status status = kept->function ? TG_OK : load_first_time(request, kept, start);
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
    module *kept = find_module(request, image, device);
    if (!kept)
        return TG_ERR_OUT_OF_MEMORY;
    double start = tgi_seconds();
    tgi_notice notice = {0};
    if (!kept->is_built)
        tgi_notice_begin(&notice, request->label);
    pthread_mutex_lock(&kept->loading);
    tg_status status = build(kept);
    tgi_notice_end(&notice);
    if (status == TG_OK)
        status = make_ready(kept, request, shared_bytes, start);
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
