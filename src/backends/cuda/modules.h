/* Loaded kernels. They stay for the life of the process, since captured graphs refer to them. */
#ifndef TILEGYM_BACKENDS_CUDA_MODULES_H
#define TILEGYM_BACKENDS_CUDA_MODULES_H

#include "backends/cuda/needs.h"

#include <cuda.h>

/* Builds and loads the kernel on the current device, once however many threads ask, and lets it have this
 * much dynamic shared memory. */
tg_status tgi_module_function(const tgi_jit_request *request, tg_device device, int shared_bytes,
                              CUfunction *function, const tgi_needs **needs);

#endif
