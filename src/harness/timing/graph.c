#include "harness/timing/graph.h"

#include <stdlib.h>
#include <tilegym/op.h>

#ifdef TILEGYM_HAS_CUDA
#include <cuda_runtime_api.h>

struct tgh_graph {
    cudaStream_t stream;
    cudaGraphExec_t executable;
    cudaEvent_t start, stop;
};

static tg_status status_of(cudaError_t error, const char *doing) {
    if (error == cudaSuccess)
        return TG_OK;
    return tg_fail(TG_ERR_RUNTIME, "CUDA could not %s: %s", doing, cudaGetErrorString(error));
}

static cudaError_t instantiate(tgh_graph *graph, cudaGraph_t captured) {
    cudaError_t error = cudaGraphInstantiate(&graph->executable, captured, 0);
    if (!error)
        error = cudaGraphUpload(graph->executable, graph->stream);
    if (!error)
        error = cudaEventCreate(&graph->start);
    return error ? error : cudaEventCreate(&graph->stop);
}

tg_status tgh_graph_capture(tg_device device, tg_stream stream, tg_status (*enqueue)(void *context),
                            void *context, tgh_graph **graph) {
    cudaError_t error = cudaSetDevice(TG_CUDA_ORDINAL(device));
    if (!error)
        error = cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    if (error)
        return status_of(error, "begin a capture");

    tg_status status = enqueue(context);
    cudaGraph_t captured = NULL;
    error = cudaStreamEndCapture(stream, &captured);
    if (status == TG_OK)
        status = status_of(error, "capture the calls in a graph");
    *graph = status == TG_OK ? calloc(1, sizeof **graph) : NULL;
    if (*graph) {
        (*graph)->stream = stream;
        status = status_of(instantiate(*graph, captured), "instantiate the graph");
    } else if (status == TG_OK) {
        status = tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for a graph");
    }
    if (captured)
        cudaGraphDestroy(captured);
    if (status != TG_OK) {
        tgh_graph_destroy(*graph);
        *graph = NULL;
    }
    return status;
}

tg_status tgh_graph_time(const tgh_graph *graph, int64_t launches, double *seconds) {
    cudaError_t error = cudaEventRecord(graph->start, graph->stream);
    for (int64_t launch = 0; launch < launches && !error; launch++)
        error = cudaGraphLaunch(graph->executable, graph->stream);
    if (!error)
        error = cudaEventRecord(graph->stop, graph->stream);
    if (!error)
        error = cudaEventSynchronize(graph->stop);
    float milliseconds = 0;
    if (!error)
        error = cudaEventElapsedTime(&milliseconds, graph->start, graph->stop);
    *seconds = milliseconds / 1e3;
    return status_of(error, "run the graph");
}

void tgh_graph_destroy(tgh_graph *graph) {
    if (!graph)
        return;
    if (graph->executable)
        cudaGraphExecDestroy(graph->executable);
    if (graph->start)
        cudaEventDestroy(graph->start);
    if (graph->stop)
        cudaEventDestroy(graph->stop);
    free(graph);
}

#else

static tg_status no_cuda(void) { return tg_fail(TG_ERR_DEVICE, "this program was built without CUDA"); }

tg_status tgh_graph_capture(tg_device device, tg_stream stream, tg_status (*enqueue)(void *context),
                            void *context, tgh_graph **graph) {
    (void)device, (void)stream, (void)enqueue, (void)context;
    *graph = NULL;
    return no_cuda();
}

tg_status tgh_graph_time(const tgh_graph *graph, int64_t launches, double *seconds) {
    (void)graph, (void)launches;
    *seconds = 0;
    return no_cuda();
}

void tgh_graph_destroy(tgh_graph *graph) { (void)graph; }

#endif
