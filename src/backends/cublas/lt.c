#include "backends/cublas/lt.h"
#include "base/libraries/loader.h"
#include "base/log.h"

#include <pthread.h>
#include <stdio.h>

enum { MAX_GPUS = 64 };

static tgi_lt functions;
static bool is_loaded;
static char why_not_loaded[1024];

static tg_status bind_functions(void *library, const char *folder, void *context) {
    (void)context;
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"cublasLtCreate", &functions.create},
        {"cublasLtGetStatusString", &functions.status_text},
        {"cublasLtMatmulDescCreate", &functions.operation_create},
        {"cublasLtMatmulDescSetAttribute", &functions.operation_set},
        {"cublasLtMatmulDescDestroy", &functions.operation_destroy},
        {"cublasLtMatrixLayoutCreate", &functions.layout_create},
        {"cublasLtMatrixLayoutSetAttribute", &functions.layout_set},
        {"cublasLtMatrixLayoutDestroy", &functions.layout_destroy},
        {"cublasLtMatmulPreferenceCreate", &functions.preference_create},
        {"cublasLtMatmulPreferenceSetAttribute", &functions.preference_set},
        {"cublasLtMatmulPreferenceDestroy", &functions.preference_destroy},
        {"cublasLtMatmulAlgoGetHeuristic", &functions.suggest},
        {"cublasLtMatmul", &functions.matmul},
    };
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        tg_status status = tgi_library_symbol(library, symbols[i].name, symbols[i].function);
        if (status != TG_OK)
            return status;
    }
    tgi_log("loaded cuBLASLt from %s", folder);
    return TG_OK;
}

static void load(void) {
    static const char *const files[] = {TGI_CUDA_LIBRARY("cublasLt", 13), TGI_CUDA_LIBRARY("cublasLt", 12),
                                        NULL};
    tgi_library_search search = {.title = "cuBLASLt",
                                 .variable = "TILEGYM_CUBLAS_PATH",
                                 .files = files,
                                 .wheel = "cublas",
                                 .accept = bind_functions};
    is_loaded = tgi_library_find(&search) == TG_OK;
    if (!is_loaded)
        snprintf(why_not_loaded, sizeof why_not_loaded, "%s", tg_last_error());
}

tg_status tgi_lt_open(tg_device device, const tgi_lt **lt, lt_handle *handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
    static lt_handle handles[MAX_GPUS];

    pthread_once(&once, load);
    if (!is_loaded)
        return tg_fail(TG_ERR_UNSUPPORTED, "%s", why_not_loaded);
    int gpu = TG_CUDA_ORDINAL(device);
    if (gpu < 0 || gpu >= MAX_GPUS)
        return tg_fail(TG_ERR_UNSUPPORTED, "cuBLASLt is used on the first %d GPUs only", MAX_GPUS);

    pthread_mutex_lock(&handles_lock);
    *handle = handles[gpu];
    int status = *handle ? LT_SUCCESS : functions.create(handle);
    if (status == LT_SUCCESS)
        handles[gpu] = *handle;
    pthread_mutex_unlock(&handles_lock);
    *lt = &functions;
    return tgi_lt_check(status, "start");
}

tg_status tgi_lt_check(int status, const char *doing) {
    if (status == LT_SUCCESS)
        return TG_OK;
    return tg_fail(status == LT_ALLOC_FAILED ? TG_ERR_OUT_OF_MEMORY : TG_ERR_RUNTIME,
                   "cuBLASLt could not %s: %s (status %d)", doing, functions.status_text(status), status);
}
