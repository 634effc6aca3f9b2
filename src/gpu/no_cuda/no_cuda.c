/* Stands in for gpu/cuda in a build without CUDA. There is no GPU, so only tgi_gpu_count is reached. */
#include "gpu/gpu.h"

#include <tilegym/op.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static const char reason[] = "this build of tilegym has no CUDA support";

static tg_status no_device(void) { return tg_fail(TG_ERR_DEVICE, "%s", reason); }

int tgi_gpu_count(const char **why_none) {
    if (why_none)
        *why_none = reason;
    return 0;
}

const tgi_gpu_info *tgi_gpu_describe(tg_device device) { return NULL; }
tg_status tgi_gpu_enter(tg_device device, tgi_gpu_scope *scope) { return no_device(); }
void tgi_gpu_leave(const tgi_gpu_scope *scope) {}
tg_status tgi_gpu_alloc(size_t bytes, void **data) { return no_device(); }
void tgi_gpu_free(void *data) {}
tg_status tgi_gpu_copy(void *to, const void *from, size_t bytes, tg_stream stream) { return no_device(); }
tg_status tgi_gpu_synchronize(tg_stream stream) { return no_device(); }
tg_status tgi_gpu_stream_create(tg_stream *stream) { return no_device(); }
void tgi_gpu_stream_destroy(tg_stream stream) {}
bool tgi_gpu_is_capturing(tg_stream stream) { return false; }
tg_status tgi_gpu_memory(size_t *available, size_t *total) { return no_device(); }
bool tgi_gpu_can_reach(tg_device device, const void *data) { return false; }
void tgi_gpu_range_push(const char *name) {}
void tgi_gpu_range_pop(void) {}

tg_status tgi_workspace_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                               void **data) {
    return no_device();
}

void tgi_workspace_return(tgi_workspace *loan) {}
tg_status tgi_workspace_reserve(tg_device device, tg_stream stream, size_t bytes) { return no_device(); }

tg_status tgi_gpu_graph_capture(tg_status (*queue)(void *state, tg_stream stream), void *state,
                                tgi_gpu_graph **graph) {
    return no_device();
}

tg_status tgi_gpu_graph_launch(tgi_gpu_graph *graph, tg_stream stream) { return no_device(); }
void tgi_gpu_graph_destroy(tgi_gpu_graph *graph) {}

// NOLINTEND(misc-unused-parameters)
