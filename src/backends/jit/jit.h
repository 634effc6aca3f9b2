/* From source text to a cubin, through the disk cache. Needs no GPU, no driver and no CUDA header. */
#ifndef TILEGYM_BACKENDS_JIT_H
#define TILEGYM_BACKENDS_JIT_H

#include "backends/jit/request.h"

/* Fills in report->key: a hash of the source, the headers that it reaches, the flags and the target. */
tg_status tgi_jit_key(const tgi_jit_request *request, tg_kernel_report *report);
/* Loads the cubin from the cache, or compiles and stores it. TG_ERR_COMPILE carries the compiler's log;
 * TG_ERR_UNSUPPORTED says which tool is missing or too old. */
tg_status tgi_jit_build(const tgi_jit_request *request, tgi_cubin *cubin, tg_kernel_report *report);

#endif
