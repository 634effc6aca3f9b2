/* One loaded copy of NVRTC. A process may hold two: `cutile` needs a newer one than `cuda` does. */
#ifndef TILEGYM_BACKENDS_JIT_NVRTC_H
#define TILEGYM_BACKENDS_JIT_NVRTC_H

#include "backends/jit/unit.h"

/* A release of CUDA as one number, which sorts. */
#define TGI_RELEASE(major, minor) ((major)*1000 + (minor))

typedef struct tgi_nvrtc {
    int major, minor;
    /* Each returns an nvrtcResult. A program is an opaque pointer. */
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char *const *header_texts, const char *const *header_paths);
    int (*compile)(void *program, int flag_count, const char *const *flags);
    int (*destroy)(void **program);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *log);
    int (*output_size)(void *program, size_t *size);
    int (*output)(void *program, char *output); /* a cubin, or Tile IR */
    int (*ptx_size)(void *program, size_t *size);
    int (*ptx)(void *program, char *ptx);
    const char *(*describe)(int result);
} tgi_nvrtc;

/* Looks up the functions of a library from <backends/jit/loader.h>, unless it is too old for the toolchain.
 */
tg_status tgi_nvrtc_bind(tgi_nvrtc *nvrtc, void *library, const char *folder, tg_toolchain toolchain);
/* Leaves the compiler's output in compiled->cubin. */
tg_status tgi_nvrtc_run(const tgi_nvrtc *nvrtc, const tgi_unit *unit, tgi_compiled *compiled);

/* TG_TOOLCHAIN_NVRTC: finds NVRTC on first use, and makes a cubin. */
tg_status tgi_compile_cuda(const tgi_unit *unit, tgi_compiled *compiled);

/* Reads registers, spills and warnings from what `ptxas -v` says about an entry point. */
void tgi_read_ptxas_log(const char *log, const char *entry, tg_kernel_report *report);

#endif
