/* Stands in for backends/cuda in a build without CUDA, which has no GPU to load a cubin on. */
#include "backends/cubin.h"

#include <tilegym/op.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static tg_status no_device(void) {
    return tg_fail(TG_ERR_DEVICE, "this build of tilegym has no CUDA support");
}

tg_status tgi_gpu_load_cubin(const void *image, const char *symbol, tg_device device,
                             tgi_cubin_launch *launch) {
    return no_device();
}

tg_status tgi_gpu_launch_cubin(const tgi_cubin_launch *launch, void **parameters, tg_stream stream) {
    return no_device();
}

// NOLINTEND(misc-unused-parameters)
