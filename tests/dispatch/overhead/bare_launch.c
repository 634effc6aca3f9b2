/* The very kernel that a call launches, with its grid and parameters, read back from a captured graph. */
#include "overhead.h"

#include <stdio.h>

#ifndef TILEGYM_HAS_CUDA

int find_bare_launches(const char *op, const tg_call *call, path *paths) {
    (void)op, (void)call, (void)paths;
    fprintf(stderr, "this build has no CUDA\n");
    return 0;
}

#else

#include <cuda.h>
#include <cuda_runtime_api.h>

static CUDA_KERNEL_NODE_PARAMS kernel; /* points into the graph, which is therefore kept */
static cudaStream_t stream;
static __typeof__(cuLaunchKernel) *driver_launch;

static bool launch_by_runtime(void) {
    dim3 grid = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ};
    dim3 block = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ};
    return cudaLaunchKernel(kernel.func, grid, block, kernel.kernelParams, kernel.sharedMemBytes, stream) ==
           cudaSuccess;
}

static bool launch_by_driver(void) {
    return driver_launch(kernel.func, kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ, kernel.blockDimX,
                         kernel.blockDimY, kernel.blockDimZ, kernel.sharedMemBytes, stream,
                         kernel.kernelParams, NULL) == CUDA_SUCCESS;
}

static bool find_driver_function(const char *name, void **function) {
    return cudaGetDriverEntryPointByVersion(name, function, 12000, cudaEnableLegacyStream, NULL) ==
               cudaSuccess &&
           *function;
}

/* The runtime describes only kernels that it loaded itself, so the driver reads the node. */
static const char *capture_kernel(const char *op, const tg_call *call) {
    __typeof__(cuGraphKernelNodeGetParams) *read_node = NULL;
    if (cudaSetDevice(TG_CUDA_ORDINAL(call->out[0]->device)) != cudaSuccess ||
        !find_driver_function("cuGraphKernelNodeGetParams", (void **)&read_node) ||
        !find_driver_function("cuLaunchKernel", (void **)&driver_launch) ||
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) != cudaSuccess)
        return cudaGetErrorString(cudaGetLastError());
    tg_status status = tg_dispatch(op, call);
    cudaGraph_t graph;
    cudaError_t error = cudaStreamEndCapture(stream, &graph);
    if (status != TG_OK || error != cudaSuccess)
        return status != TG_OK ? tg_last_error() : cudaGetErrorString(error);

    cudaGraphNode_t nodes[2];
    size_t count = 2;
    if (cudaGraphGetNodes(graph, nodes, &count) != cudaSuccess || count != 1 ||
        read_node(nodes[0], &kernel) != CUDA_SUCCESS || !kernel.func || !kernel.kernelParams)
        return "the graph is not one kernel node";
    return NULL;
}

int find_bare_launches(const char *op, const tg_call *call, path *paths) {
    stream = call->stream;
    const char *failure = capture_kernel(op, call);
    if (failure) {
        fprintf(stderr, "cannot capture %s: %s\n", op, failure);
        return 0;
    }
    int count = 0;
    if (launch_by_runtime())
        paths[count++] = (path){"bare cudaLaunchKernel", launch_by_runtime};
    else
        printf("cudaLaunchKernel refuses the kernel's handle: %s\n", cudaGetErrorString(cudaGetLastError()));
    paths[count++] = (path){"bare cuLaunchKernel", launch_by_driver};
    return count;
}

#endif
