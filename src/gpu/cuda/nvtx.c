/* NVTX is header-only, and finds a profiler by itself. A build without the header has no ranges. */
#include "gpu/gpu.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

/* NVTX sets itself up on first use, by a spin lock that race detectors cannot follow. */
static void start(void) { nvtxInitialize(NULL); }

void tgi_gpu_range_push(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    nvtxRangePushA(name);
}
void tgi_gpu_range_pop(void) { nvtxRangePop(); }
#else
void tgi_gpu_range_push(const char *name) { (void)name; }
void tgi_gpu_range_pop(void) {}
#endif
