/* What backends/manifest needs from backends/cuda. Both functions run inside tgi_gpu_enter. */
#ifndef TILEGYM_BACKENDS_CUBIN_H
#define TILEGYM_BACKENDS_CUBIN_H

#include <tilegym/tilegym.h>

/* A kernel that was compiled elsewhere. Loading sets `function`; the image must stay for good. */
typedef struct tgi_cubin_launch {
    struct CUfunc_st *function;
    int32_t grid[3], threads, shared_bytes;
} tgi_cubin_launch;
tg_status tgi_gpu_load_cubin(const void *image, const char *symbol, tg_device device,
                             tgi_cubin_launch *launch);
tg_status tgi_gpu_launch_cubin(const tgi_cubin_launch *launch, void **parameters, tg_stream stream);

#endif
