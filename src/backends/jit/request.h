/* What is to be compiled, and what comes back. */
#ifndef TILEGYM_BACKENDS_JIT_REQUEST_H
#define TILEGYM_BACKENDS_JIT_REQUEST_H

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

#endif
