/* A double for dispatch/gpu.h and the GPU engine, linked in place of the library's. Its memory is the host's.
 * With it, dispatch's handling of GPUs is tested alike on every machine; tests/dispatch/gpu has the real
 * thing. */
#ifndef TILEGYM_TESTS_DISPATCH_FAKE_GPU_H
#define TILEGYM_TESTS_DISPATCH_FAKE_GPU_H

#include "dispatch/plan/engine.h"

typedef struct fake_gpus {
    /* What a test sets. */
    int count;
    int32_t arch[2];
    const void *unreachable;
    tg_stream captured; /* the stream that is being captured */
    tg_status prepare_status;
    const char *prepare_error;

    /* What it sees. */
    tg_device current; /* TG_HOST outside tgi_gpu_enter */
    const char *range;
    int prepared, released, runs, synchronized, loans, loans_out, graph_launches;
    struct {
        const tgi_step *step;
        tgi_frame frame;
        tg_device device;
        const char *range;
    } last_run;
} fake_gpus;

extern fake_gpus fake_gpu;

#endif
