/* From source text to a cubin, through the disk cache. Needs no GPU, no driver and no CUDA header. */
#ifndef TILEGYM_BACKENDS_JIT_H
#define TILEGYM_BACKENDS_JIT_H

#include <tilegym/inspect.h>

typedef struct tgi_jit_request {
    const char *name;   /* the entry point's symbol */
    const char *label;  /* for logs and cache listings: "softmax<1, 4096>(bf16, bf16)" */
    const char *source; /* the generated entry point; it includes the kernel's file */
    /* Where #include looks, by tg_source.path, in this order. */
    const tg_table *table, *builtins;
    tg_toolchain toolchain;
    int arch;      /* as in tg_target; NVRTC builds 90 as sm_90a */
    bool portable; /* the result is PTX, as text, in place of a cubin */
} tgi_jit_request;

typedef struct tgi_cubin {
    void *image; /* the caller frees it */
    size_t size;
} tgi_cubin;

/* Fills in report->key: a hash of the source, the headers that it reaches, the flags and the target. */
tg_status tgi_jit_key(const tgi_jit_request *request, tg_kernel_report *report);
/* Loads the cubin from the cache, or compiles and stores it. TG_ERR_COMPILE carries the compiler's log;
 * TG_ERR_UNSUPPORTED says which tool is missing or too old. */
tg_status tgi_jit_build(const tgi_jit_request *request, tgi_cubin *cubin, tg_kernel_report *report);

#endif
