/* CUDA graphs, made by capturing a stream of their own. */
#include "gpu/cuda/driver.h"
#include "gpu/gpu.h"

static tg_status capture_on(tg_stream stream, tg_status (*queue)(void *, tg_stream), void *state,
                            cudaGraph_t *captured) {
    /* Relaxed, so that the capture forbids nothing to this thread or any other. */
    tg_status status =
        tgi_check_runtime(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "start a capture");
    if (status != TG_OK)
        return status;
    status = queue(state, stream);
    cudaError_t ended = cudaStreamEndCapture(stream, captured);
    return status == TG_OK ? tgi_check_runtime(ended, "capture the graph") : status;
}

tg_status tgi_gpu_graph_capture(tg_status (*queue)(void *state, tg_stream stream), void *state,
                                tgi_gpu_graph **graph) {
    tg_stream stream;
    tg_status status = tgi_gpu_stream_create(&stream);
    if (status != TG_OK)
        return status;
    cudaGraph_t captured = NULL;
    cudaGraphExec_t executable = NULL;
    status = capture_on(stream, queue, state, &captured);
    if (status == TG_OK)
        status = tgi_check_runtime(cudaGraphInstantiate(&executable, captured, 0), "instantiate the graph");
    if (captured)
        cudaGraphDestroy(captured);
    tgi_gpu_stream_destroy(stream);
    if (status == TG_OK)
        *graph = (tgi_gpu_graph *)executable;
    return status;
}

tg_status tgi_gpu_graph_launch(tgi_gpu_graph *graph, tg_stream stream) {
    return tgi_check_runtime(cudaGraphLaunch((cudaGraphExec_t)graph, stream), "launch the graph");
}

void tgi_gpu_graph_destroy(tgi_gpu_graph *graph) { cudaGraphExecDestroy((cudaGraphExec_t)graph); }
