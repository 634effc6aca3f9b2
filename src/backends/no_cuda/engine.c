/* Stands in for backends/cuda in a build without CUDA. It declines every kernel, saying why. */
#include "backends/backends.h"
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

// NOLINTEND(misc-unused-parameters)
