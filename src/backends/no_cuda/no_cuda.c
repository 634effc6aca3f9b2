/* Stands in for backends/cuda in a build without CUDA. It declines every kernel, saying why. */
#include "backends/backends.h"
#include "backends/cubin.h"
#include "gpu/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static tg_status decline(void) {
    const char *reason = NULL;
    tgi_gpu_count(&reason);
    return tg_fail(TG_ERR_UNSUPPORTED, "%s", reason);
}

static tg_status compile(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report) {
    return decline();
}

static tg_status prepare(const tgi_step *step, tg_device device, const tg_target *target, void **prepared) {
    return decline();
}

const tgi_engine tgi_gpu_engine = {.compile = compile, .prepare = prepare};

tg_status tgi_gpu_load_cubin(const void *image, const char *symbol, tg_device device,
                             tgi_cubin_launch *launch) {
    return decline();
}

tg_status tgi_gpu_launch_cubin(const tgi_cubin_launch *launch, void **parameters, tg_stream stream) {
    return decline();
}

// NOLINTEND(misc-unused-parameters)
