/* Counters, by which the blocks of a launch share out its work. A workspace will not do, since it may hold
 * anything: these are zero when they are lent, and each kernel leaves them so. */
#ifndef TILEGYM_GPU_CUDA_COUNTERS_H
#define TILEGYM_GPU_CUDA_COUNTERS_H

#include "gpu/gpu.h"

/* Lends the stream's, or under capture the graph's. tgi_workspace_return takes them back. */
tg_status tgi_counters_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                              void **data);
/* A number that stays with these counters, for the borrower to count its launches by. */
unsigned *tgi_counters_turn(tgi_workspace *loan);

#endif
