/* Streams, graphs, threads and memory on a real GPU. The data are small integers, so results are exact. */
#include "support/must.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <string.h>
#include <tilegym/op.h>

#ifndef TILEGYM_HAS_CUDA

Test(gpu, all) { cr_skip_test("this build has no CUDA"); }

#else

#include <cuda_runtime_api.h>

#define CUDA(expression)                                                                                     \
    cr_assert_eq(expression, cudaSuccess, "%s: %s", #expression, cudaGetErrorString(cudaGetLastError()))

/* ---- bounce: y = x, by way of the workspace, which also holds `spare` bytes ---- */

static void *last_workspace;

static void bounce_reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_element_count(p->in[0]); i++)
        tg_set(p->out[0], i, tg_get(p->in[0], i));
}

static tg_status bounce(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state;
    last_workspace = workspace;
    size_t bytes = (size_t)tg_element_count(p->in[0]) * sizeof(float);
    cudaError_t error = cudaMemcpyAsync(workspace, p->in[0]->data, bytes, cudaMemcpyDeviceToDevice, stream);
    if (error == cudaSuccess)
        error = cudaMemcpyAsync(p->out[0]->data, workspace, bytes, cudaMemcpyDeviceToDevice, stream);
    return error == cudaSuccess ? TG_OK : tg_fail(TG_ERR_RUNTIME, "%s", cudaGetErrorString(error));
}

static tg_status plan_bounce(tg_planner *planner, const tg_problem *p) {
    tg_scratch(planner, TG_F32, p->in[0]->rank, p->in[0]->shape);
    tg_scratch(planner, TG_BOOL, 1, (int64_t[]){tg_attr_int(p, "spare")});
    return tg_record_callback(planner, &(tg_callback){.run = bounce});
}

static TG_OP(bounce, .inputs = {{"x", "[...]", .types = TG_TYPE(TG_F32)}},
             .outputs = {{"y", "[...]", .like = "x"}}, .attrs = {{"spare", .type = TG_ATTR_INT}},
             .reference = bounce_reference);
static TG_IMPL(bounce, cuda, .plan = plan_bounce);
static const tg_table table = {.abi_version = TG_ABI_VERSION,
                               .ops = (const tg_op *const[]){&tgop_bounce, NULL},
                               .impls = (const tg_impl *const[]){&tgimpl_bounce__cuda, NULL}};

/* ---- One call on square matrices, with a twin on the host ---- */

enum { SIDE = 256 };

static const char *op;
static tg_tensor x, y, host_x, host_y, expected;
static tg_call call;
static tg_stream side_stream;

static tg_tensor new_square(tg_dtype dtype, tg_device device) {
    tg_tensor tensor = tg_view(NULL, dtype, device, 2, (int64_t[]){SIDE, SIDE});
    MUST(tg_alloc(&tensor));
    return tensor;
}

/* New inputs, and an output of NaN. */
static void load_data(int seed) {
    for (int i = 0; i < SIDE * SIDE; i++) {
        tg_set(&host_x, i, (i * 7 + i / SIDE + seed) % 11 - 5);
        tg_set(&host_y, i, __builtin_nan(""));
    }
    MUST(tg_copy(&x, &host_x, side_stream));
    MUST(tg_copy(&y, &host_y, side_stream));
    tg_call twin = {.in = {&host_x, call.in[1] ? &host_x : NULL}, .out = {&expected}, .backend = "reference"};
    MUST(tg_dispatch(op, &twin));
}

static void set_up(const char *name, tg_dtype dtype, int input_count) {
    tg_device device = tg_default_device();
    if (device <= TG_HOST)
        cr_skip_test("%s", tg_default_device_reason());
    CUDA(cudaSetDevice(TG_CUDA_ORDINAL(device)));
    MUST(tg_register(&table));
    MUST(tg_stream_create(device, &side_stream));
    op = name;
    x = new_square(dtype, device);
    y = new_square(TG_F32, device);
    host_x = new_square(dtype, TG_HOST);
    host_y = new_square(TG_F32, TG_HOST);
    expected = new_square(TG_F32, TG_HOST);
    call = (tg_call){.in = {&x, input_count == 2 ? &x : NULL}, .out = {&y}, .stream = side_stream};
    load_data(0);
}

static int count_right(void) {
    CUDA(cudaDeviceSynchronize());
    MUST(tg_copy(&host_y, &y, side_stream));
    int right = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        right += tg_get(&host_y, i) == tg_get(&expected, i);
    return right;
}

#define EXPECT_RIGHT() cr_expect_eq(count_right(), SIDE *SIDE)

/* Runs the call once on another stream, and then captures it. Only the executable graph is kept. */
static cudaGraphExec_t capture(void) {
    tg_call first = call;
    first.stream = NULL;
    MUST(tg_dispatch(op, &first));
    EXPECT_RIGHT();
    load_data(1);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA(cudaStreamBeginCapture(side_stream, cudaStreamCaptureModeGlobal));
    MUST(tg_dispatch(op, &call));
    CUDA(cudaStreamEndCapture(side_stream, &graph));
    cr_expect_eq(count_right(), 0, "the work ran, and was not captured");
    CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CUDA(cudaGraphDestroy(graph));
    return executable;
}

static void expect_replays(cudaGraphExec_t executable) {
    for (int seed = 2; seed < 4; seed++) {
        load_data(seed);
        CUDA(cudaGraphLaunch(executable, side_stream));
        EXPECT_RIGHT();
    }
    CUDA(cudaGraphExecDestroy(executable));
}

Test(gpu, add_is_captured_on_a_side_stream) {
    set_up("add", TG_F32, 2);
    expect_replays(capture());
}

Test(gpu, matmul_is_captured_on_a_side_stream) {
    set_up("matmul", TG_BF16, 2);
    expect_replays(capture());
}

Test(gpu, a_recorded_graph_reads_new_data_on_each_run) {
    set_up("bounce", TG_F32, 1);
    tg_graph *graph;
    MUST(tg_graph_create(x.device, &graph));
    MUST(tg_graph_add(graph, op, &call));
    cr_expect_eq(count_right(), 0, "adding the call ran it");
    for (int seed = 1; seed < 4; seed++) {
        load_data(seed);
        MUST(tg_graph_run(graph, seed == 1 ? NULL : side_stream));
        EXPECT_RIGHT();
    }
    load_data(4);
    MUST(tg_graph_run(graph, side_stream));
    tg_graph_destroy(graph);
    EXPECT_RIGHT();
}

Test(gpu, a_graphs_workspace_outlives_larger_calls) {
    set_up("bounce", TG_F32, 1);
    MUST(tg_dispatch(op, &call)); /* the stream now has a workspace, which the graph must not use */
    void *streams_workspace = last_workspace;
    cudaGraphExec_t executable = capture();
    void *graphs_workspace = last_workspace;
    cr_expect_neq(graphs_workspace, streams_workspace);

    for (int64_t spare = 1 << 20; spare <= 1 << 26; spare *= 8) {
        call.attrs[0] = tg_int("spare", spare);
        MUST(tg_dispatch(op, &call));
        cr_expect_neq(last_workspace, graphs_workspace);
    }
    EXPECT_RIGHT();
    struct cudaPointerAttributes attributes;
    CUDA(cudaPointerGetAttributes(&attributes, graphs_workspace));
    cr_assert_eq(attributes.type, cudaMemoryTypeDevice, "the graph's workspace was freed");
    expect_replays(executable);
}

static void *dispatch_or_run(void *plan) {
    tg_status status = plan ? tg_plan_run(plan, &call) : tg_dispatch(op, &call);
    return status == TG_OK ? NULL : strdup(tg_last_error());
}

static void expect_right_from_a_new_thread(tg_plan *plan) {
    pthread_t thread;
    void *error = NULL;
    cr_assert(pthread_create(&thread, NULL, dispatch_or_run, plan) == 0 && pthread_join(thread, &error) == 0);
    cr_assert_null(error, "%s", (char *)error);
    EXPECT_RIGHT();
}

Test(gpu, a_thread_with_no_context_makes_the_first_call) {
    set_up("add", TG_F32, 2);
    expect_right_from_a_new_thread(NULL);

    tg_plan *plan;
    load_data(1);
    MUST(tg_plan_create(op, &call, &plan));
    expect_right_from_a_new_thread(plan);
    tg_plan_destroy(plan);
}

Test(gpu, out_of_memory_is_a_status_and_the_next_call_works) {
    set_up("bounce", TG_F32, 1);
    const int64_t too_much = INT64_C(1) << 42;
    tg_tensor huge = tg_view(NULL, TG_BOOL, x.device, 1, &too_much);
    cr_expect_eq(tg_alloc(&huge), TG_ERR_OUT_OF_MEMORY, "%s", tg_last_error());
    cr_expect_null(huge.data);

    call.attrs[0] = tg_int("spare", too_much);
    cr_expect_eq(tg_dispatch(op, &call), TG_ERR_OUT_OF_MEMORY, "%s", tg_last_error());
    cr_expect_eq(count_right(), 0);
    call.attrs[0] = tg_int("spare", 0);
    MUST(tg_dispatch(op, &call));
    EXPECT_RIGHT();
}

Test(gpu, host_memory_labelled_as_the_gpus_does_no_harm) {
    set_up("add", TG_F32, 2);
    int reaches_pageable = 0;
    CUDA(cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess,
                                TG_CUDA_ORDINAL(x.device)));
    tg_tensor mislabelled = host_x;
    mislabelled.device = x.device;
    call.in[1] = &mislabelled;
    cr_assert_eq(tg_dispatch(op, &call), reaches_pageable ? TG_OK : TG_ERR_DEVICE, "%s", tg_last_error());
    call.in[1] = &x;
    MUST(tg_dispatch(op, &call));
    EXPECT_RIGHT();
}

#endif
