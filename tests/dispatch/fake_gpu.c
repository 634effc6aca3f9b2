#include "fake_gpu.h"

#include "backends/backends.h"
#include "gpu/gpu.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

fake_gpus fake_gpu = {.count = 2, .arch = {90, 90}};

static void require_scope(void) { cr_assert_neq(fake_gpu.current, TG_HOST, "called outside tgi_gpu_enter"); }

int tgi_gpu_count(const char **why_none) {
    if (why_none && fake_gpu.count == 0)
        *why_none = "the driver is on holiday";
    return fake_gpu.count;
}

const tgi_gpu_info *tgi_gpu_describe(tg_device device) {
    static tgi_gpu_info info = {.name = "Fake GPU"};
    info.target.arch = fake_gpu.arch[TG_CUDA_ORDINAL(device)];
    return &info;
}

tg_status tgi_gpu_enter(tg_device device, tgi_gpu_scope *scope) {
    cr_assert(device >= TG_CUDA(0) && device < TG_CUDA(fake_gpu.count));
    fake_gpu.current = device;
    return TG_OK;
}

void tgi_gpu_leave(const tgi_gpu_scope *scope) { fake_gpu.current = TG_HOST; }

tg_status tgi_gpu_alloc(size_t bytes, void **data) {
    require_scope();
    *data = malloc(bytes);
    return TG_OK;
}

void tgi_gpu_free(void *data) {
    require_scope();
    free(data);
}

tg_status tgi_gpu_copy(void *to, const void *from, size_t bytes, tg_stream stream) {
    require_scope();
    memcpy(to, from, bytes);
    return TG_OK;
}

tg_status tgi_gpu_synchronize(tg_stream stream) {
    require_scope();
    fake_gpu.synchronized++;
    return TG_OK;
}

tg_status tgi_gpu_stream_create(tg_stream *stream) { return tgi_gpu_alloc(1, stream); }
void tgi_gpu_stream_destroy(tg_stream stream) { tgi_gpu_free(stream); }
bool tgi_gpu_is_capturing(tg_stream stream) { return stream && stream == fake_gpu.captured; }
bool tgi_gpu_can_reach(tg_device device, const void *data) { return data != fake_gpu.unreachable; }
void tgi_gpu_range_push(const char *name) { fake_gpu.range = name; }
void tgi_gpu_range_pop(void) { fake_gpu.range = NULL; }

tg_status tgi_workspace_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                               void **data) {
    fake_gpu.loans++;
    fake_gpu.loans_out++;
    tgi_gpu_alloc(bytes, data);
    *loan = *data;
    return TG_OK;
}

void tgi_workspace_return(tgi_workspace *loan) {
    fake_gpu.loans_out--;
    tgi_gpu_free(loan);
}

tg_status tgi_workspace_reserve(tg_device device, tg_stream stream, size_t bytes) { return TG_OK; }

tg_status tgi_gpu_memory(size_t *available, size_t *total) {
    require_scope();
    *available = 3000;
    *total = 4000;
    return TG_OK;
}

tg_status tgi_gpu_graph_capture(tg_status (*queue)(void *state, tg_stream stream), void *state,
                                tgi_gpu_graph **graph) {
    tg_status status = queue(state, NULL);
    return status == TG_OK ? tgi_gpu_alloc(1, (void **)graph) : status;
}

tg_status tgi_gpu_graph_launch(tgi_gpu_graph *graph, tg_stream stream) {
    require_scope();
    fake_gpu.graph_launches++;
    return TG_OK;
}

void tgi_gpu_graph_destroy(tgi_gpu_graph *graph) { tgi_gpu_free(graph); }

static tg_status compile(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report) {
    snprintf(report->key, sizeof report->key, "%s for %d", step->launch.kernel->name, target->arch);
    report->registers = key_only ? 0 : 32;
    return TG_OK;
}

static tg_status prepare(const tgi_step *step, tg_device device, const tg_target *target, void **prepared) {
    require_scope();
    if (fake_gpu.prepare_status != TG_OK)
        return tg_fail(fake_gpu.prepare_status, "%s", fake_gpu.prepare_error);
    fake_gpu.prepared++;
    *prepared = (void *)step;
    return TG_OK;
}

static tg_status run(const void *prepared, const tgi_frame *frame) {
    fake_gpu.runs++;
    fake_gpu.last_run.step = prepared;
    fake_gpu.last_run.frame = *frame;
    fake_gpu.last_run.device = fake_gpu.current;
    fake_gpu.last_run.range = fake_gpu.range;
    return TG_OK;
}

static void release(void *prepared) { fake_gpu.released++; }

const tgi_engine tgi_gpu_engine = {.compile = compile, .prepare = prepare, .run = run, .release = release};
