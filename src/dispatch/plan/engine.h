/* The seam between dispatch and the backends: dispatch hands recorded launches to an engine, one per
 * toolchain, and knows nothing of how it compiles or runs them. */
#ifndef TILEGYM_DISPATCH_PLAN_ENGINE_H
#define TILEGYM_DISPATCH_PLAN_ENGINE_H

#include "base/workers.h"
#include "dispatch/tensor/stand_in.h"

#include <tilegym/inspect.h>

/* How the corner of a convolution's window moves along an axis of so many pixels. It goes from `first` pixels
 * after the axis's start to `last` pixels after its end. */
typedef struct tgi_walk {
    int pixels, stride, first, last;
} tgi_walk;

/* How a product's tiling has a Hopper's thread blocks share the tiles. All is zero for any other launch. */
typedef struct tgi_sharing {
    int down, across; /* the parts of a tile; any further thread blocks of the cluster divide K */
    int64_t clusters; /* that stay resident */
    int shared_tiles, pieces, piece_steps; /* the last tiles each give away so many pieces of K */
    int64_t partials;                      /* where in the workspace the pieces' sums go */
    bool finishes_late;                    /* part of a tile waits unfinished while the next is multiplied */
    bool walks_both_ways;                  /* every other wave goes backwards along K */
    bool turned;                           /* a tile is computed as its own transpose */
    bool sums_in_doubles;                  /* set alone: exact f32 goes to the tensor cores for doubles */
    bool has_no_producer; /* tg_plan_multiply_rows sets only this: the block's own threads start every copy */
    tgi_walk walks[2];    /* down and across, if the copy engine fetches the first argument in windows */
} tgi_sharing;

/* One recorded launch, already validated: `blocks` and `slices` are 1 to 2^31 - 1, `cluster` is at least 1,
 * views have rank 2 or more, and tensors that are not absent have stand-in addresses. */
typedef struct tgi_step {
    tg_launch launch;
    tgi_sharing sharing;
    tg_toolchain toolchain;
    const tg_op *op;
    const tg_table *table;    /* the impl's, which holds launch.kernel->file */
    const tg_table *builtins; /* the library's, which holds <tilegym/...> headers */
    int arg_count;
    tg_arg *args; /* a TG_ARG_ATTR's value.i is its index in op->attrs */
} tgi_step;

/* What changes from run to run. */
typedef struct tgi_frame {
    char *base[TGI_SLOT_COUNT];
    const tg_value *attr;
    tg_stream stream;
} tgi_frame;

/* TG_ERR_UNSUPPORTED from any of these declines the call, with tg_last_error() as the reason. */
typedef struct tgi_engine {
    /* With `key_only`, see tg_plan_kernel_key; else tg_plan_compile. NULL if there is nothing to compile. */
    tg_status (*compile)(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report);
    /* Optional. Has a worker compile what `prepare` would, and returns at once. Needs no current device. */
    void (*compile_soon)(const tgi_step *step, tg_device device, const tg_target *target, tgi_turn turn);
    /* Compiles and loads. For a GPU, this and `run` are called between tgi_gpu_enter and tgi_gpu_leave. */
    tg_status (*prepare)(const tgi_step *step, tg_device device, const tg_target *target, void **prepared);
    tg_status (*run)(const void *prepared, const tgi_frame *frame);
    /* Optional. Whether CUDA Tile's compiler is installed, and gives this step instructions that ours lack.
     */
    bool (*gains_from_tile_ir)(const tgi_step *step, const tg_target *target);
    /* Optional. Allocates what a first run on the stream would. */
    tg_status (*reserve)(const void *prepared, tg_stream stream);
    void (*release)(void *prepared); /* makes no call into a driver */
} tgi_engine;

#endif
