/* What dispatch needs from a GPU runtime. gpu/cuda implements it, and gpu/no_cuda stands in for
 * that in a build without CUDA. Devices passed here exist: see tgi_gpu_count. */
#ifndef TILEGYM_GPU_GPU_H
#define TILEGYM_GPU_GPU_H

#include <tilegym/plan.h>

typedef struct tgi_gpu_info {
    char name[256];
    tg_target target;
} tgi_gpu_info;

/* If there is none, *why_none (optional) gets a static reason. */
int tgi_gpu_count(const char **why_none);
const tgi_gpu_info *tgi_gpu_describe(tg_device device);

/* Makes the device current on this thread; tgi_gpu_leave puts back what was. */
typedef struct tgi_gpu_scope {
    bool switched;
} tgi_gpu_scope;
tg_status tgi_gpu_enter(tg_device device, tgi_gpu_scope *scope);
void tgi_gpu_leave(const tgi_gpu_scope *scope);

/* The rest run inside such a scope. */
tg_status tgi_gpu_alloc(size_t bytes, void **data);
void tgi_gpu_free(void *data);
tg_status tgi_gpu_copy(void *to, const void *from, size_t bytes, tg_stream stream); /* any direction */
tg_status tgi_gpu_synchronize(tg_stream stream);
tg_status tgi_gpu_stream_create(tg_stream *stream);
void tgi_gpu_stream_destroy(tg_stream stream);
/* Whether work put on the stream now would go into a graph, or spoil one. */
bool tgi_gpu_is_capturing(tg_stream stream);
tg_status tgi_gpu_memory(size_t *available, size_t *total);
/* False if the device plainly cannot address `data`, as with malloc's memory. Slow: for planning. */
bool tgi_gpu_can_reach(tg_device device, const void *data);

/* Lends the stream's workspace, or under capture the graph's. Until it is returned, other threads that ask
 * for the same one wait, so the launches of two calls never interleave on it. */
typedef struct tgi_workspace tgi_workspace;
tg_status tgi_workspace_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                               void **data);
void tgi_workspace_return(tgi_workspace *loan);
/* Gives the stream a workspace of that size now, for later loans. */
tg_status tgi_workspace_reserve(tg_device device, tg_stream stream, size_t bytes);

/* Makes an executable graph of the work that `queue` puts on the stream it is given. */
typedef struct tgi_gpu_graph tgi_gpu_graph;
tg_status tgi_gpu_graph_capture(tg_status (*queue)(void *state, tg_stream stream), void *state,
                                tgi_gpu_graph **graph);
tg_status tgi_gpu_graph_launch(tgi_gpu_graph *graph, tg_stream stream);
void tgi_gpu_graph_destroy(tgi_gpu_graph *graph);

/* An NVTX range; nearly free without a profiler. These need no scope. */
void tgi_gpu_range_push(const char *name);
void tgi_gpu_range_pop(void);

#endif
