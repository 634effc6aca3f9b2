/* What a compiled kernel needs of an SM, read from its machine code: see
 * <tilegym/tile/cuda/pipeline/launch.h>. */
#ifndef TILEGYM_BACKENDS_CUDA_NEEDS_H
#define TILEGYM_BACKENDS_CUDA_NEEDS_H

#include "backends/jit/jit.h"

#include <tilegym/tile/cuda/pipeline/launch.h>

enum { TGI_MAX_RINGS = TILE_STREAM_RING(TG_MAX_ARGS) };

typedef struct tgi_ring_need {
    enum tile_need kind;
    int stage_bytes; /* 0 for a ring that is not used */
    int box_lines;
} tgi_ring_need;

typedef struct tgi_needs {
    int registers;
    int static_bytes; /* of shared memory, with what the GPU keeps for itself */
    tgi_ring_need rings[TGI_MAX_RINGS];
} tgi_needs;

void tgi_read_needs(const tgi_jit_request *request, const tgi_cubin *cubin, const tg_kernel_report *report,
                    tgi_needs *needs);

#endif
