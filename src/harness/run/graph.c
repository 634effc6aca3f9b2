#include "harness/run/graph.h"

#ifdef TILEGYM_HAS_CUDA
#include <cuda_runtime_api.h>

static tg_status checked(cudaError_t error, const char *what) {
    return error == cudaSuccess ? TG_OK : tg_fail(TG_ERR_RUNTIME, "%s: %s", what, cudaGetErrorString(error));
}

static tg_status capture(const tg_plan *plan, const tg_call *call, cudaGraph_t *graph) {
    TG_TRY(checked(cudaStreamBeginCapture(call->stream, cudaStreamCaptureModeThreadLocal),
                   "starting a capture"));
    tg_status status = tg_plan_run(plan, call);
    cudaError_t error = cudaStreamEndCapture(call->stream, graph);
    return status != TG_OK ? status : checked(error, "capturing the run in a graph");
}

static tg_status launch(cudaGraphExec_t replay, tg_stream stream, tgh_operands *operands) {
    TG_TRY(checked(cudaDeviceSynchronize(), "waiting for other streams"));
    TG_TRY(tgh_operands_reset(operands, 0));
    TG_TRY(checked(cudaGraphLaunch(replay, stream), "launching the graph"));
    return tg_synchronize(operands->device, stream);
}

tg_status tgh_replay(const tg_plan *plan, const tg_call *call, tgh_operands *operands) {
    TG_TRY(checked(cudaSetDevice(TG_CUDA_ORDINAL(operands->device)), "choosing the GPU"));
    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    tg_status status = capture(plan, call, &graph);
    if (status == TG_OK)
        status = checked(cudaGraphInstantiate(&replay, graph, 0), "instantiating the graph");
    if (status == TG_OK)
        status = launch(replay, call->stream, operands);
    if (replay)
        cudaGraphExecDestroy(replay);
    if (graph)
        cudaGraphDestroy(graph);
    return status;
}

#else

tg_status tgh_replay(const tg_plan *plan, const tg_call *call, tgh_operands *operands) {
    (void)plan, (void)call, (void)operands;
    return tg_fail(TG_ERR_UNSUPPORTED, "the harness was built without CUDA");
}

#endif
