/* Loaded kernels. They stay for the life of the process, since captured graphs refer to them. */
#ifndef TILEGYM_BACKENDS_CUDA_MODULES_H
#define TILEGYM_BACKENDS_CUDA_MODULES_H

#include "backends/cuda/needs.h"
#include "base/workers.h"

#include <cuda.h>

/* Builds and loads the kernel on the current device, once however many threads ask, and lets it have this
 * much dynamic shared memory. */
tg_status tgi_module_function(const tgi_jit_request *request, tg_device device, int shared_bytes,
                              CUfunction *function, const tgi_needs **needs);
/* Has a worker build it. A load can wait for every stream, and would hold up the program's own launches, so
 * that is left to the call that wants the kernel. */
void tgi_module_build_soon(const tgi_jit_request *request, tg_device device, tgi_turn turn);
/* As tgi_jit_key, which hashes every header; this does so once for each kernel. */
tg_status tgi_module_key(const tgi_jit_request *request, tg_kernel_report *report);

#endif
