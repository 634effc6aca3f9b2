/* Compiles with NVRTC, in a process of its own, so that its crashes and hangs become errors. */
#ifndef TILEGYM_BACKENDS_JIT_NVRTC_H
#define TILEGYM_BACKENDS_JIT_NVRTC_H

#include "backends/jit/unit.h"
#include "base/libraries/nvrtc_copies.h"

/* The seconds that this environment variable gives a compiler. */
double tgi_compiler_time_limit(const char *variable);

/* Leaves the compiler's output in compiled->cubin. */
tg_status tgi_nvrtc_run(const tgi_nvrtc *nvrtc, const tgi_unit *unit, tgi_compiled *compiled);

/* TG_TOOLCHAIN_NVRTC: finds NVRTC on first use, and makes a cubin. */
tg_status tgi_compile_cuda(const tgi_unit *unit, tgi_compiled *compiled);

/* Whether a kernel from the cache is slow, and a newer NVRTC than its own is at hand. */
bool tgi_is_stale(const tgi_compiled *cached);
void tgi_warn_if_serialised(const tgi_jit_request *request, const tgi_compiled *compiled);

/* Reads registers, spills and warnings from what `ptxas -v` says about an entry point. */
void tgi_read_ptxas_log(const char *log, const char *entry, tg_kernel_report *report);

#endif
