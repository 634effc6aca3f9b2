/* The calls of the CUDA runtime that this project makes, each as the driver's call of the same meaning. It
 * stands in for NVIDIA's static runtime on Windows, where only Microsoft's linker takes that. The two share
 * their handles, flags and error codes. */
#include "base/cuda_runtime/driver_calls.h"

#include "base/system/libraries.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static tgi_driver_calls cu;
static int driver_version;
static cudaError_t start_error = cudaErrorInsufficientDriver;
static _Thread_local cudaError_t last_error;

static cudaError_t noted(int error) { return error ? last_error = (cudaError_t)error : cudaSuccess; }

static void load(void) {
    void *driver = tgi_open_library(TGI_DRIVER_FILE);
    if (!driver)
        return;
#define FIND(name) cu.name = tgi_library_address(driver, #name);
    TGI_DRIVER_CALLS(FIND)
    if (cu.cuDriverGetVersion && cu.cuDriverGetVersion(&driver_version) == CUDA_SUCCESS &&
        driver_version / 1000 >= CUDART_VERSION / 1000 && cu.cuInit)
        start_error = (cudaError_t)cu.cuInit(0);
}

static cudaError_t start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return start_error;
}

#define CALL(name, ...)                                                                                      \
    noted(start() ? start_error : cu.name ? (cudaError_t)cu.name(__VA_ARGS__) : cudaErrorNotSupported)

/* A thread with no context gets GPU 0's. */
static cudaError_t find_context(void) {
    CUcontext current = NULL;
    cudaError_t error = CALL(cuCtxGetCurrent, &current);
    return error || current ? error : cudaSetDevice(0);
}

#define IN_CONTEXT(...) (find_context() ? last_error : CALL(__VA_ARGS__))

/* ---- Errors and versions ---- */

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *text = NULL;
    start();
    if (cu.cuGetErrorString)
        cu.cuGetErrorString((CUresult)error, &text);
    return text ? text : "an error that the driver does not name";
}

cudaError_t cudaDriverGetVersion(int *version) {
    start();
    *version = driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *found) {
    CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SUCCESS;
    cudaError_t error = CALL(cuGetProcAddress_v2, name, function, (int)version, flags, &result);
    *found = (enum cudaDriverEntryPointQueryResult)result;
    return error;
}

/* ---- Devices ---- */

cudaError_t cudaGetDeviceCount(int *count) { return CALL(cuDeviceGetCount, count); }

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    return CALL(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device);
}

/* Only the properties that the project reads. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *own, int device) {
    *own = (struct cudaDeviceProp){0};
    int shared_bytes = 0;
    bool failed = CALL(cuDeviceGetName, own->name, sizeof own->name, device) ||
                  cudaDeviceGetAttribute(&own->major, cudaDevAttrComputeCapabilityMajor, device) ||
                  cudaDeviceGetAttribute(&own->minor, cudaDevAttrComputeCapabilityMinor, device) ||
                  cudaDeviceGetAttribute(&own->multiProcessorCount, cudaDevAttrMultiProcessorCount, device) ||
                  cudaDeviceGetAttribute(&own->l2CacheSize, cudaDevAttrL2CacheSize, device) ||
                  cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    own->sharedMemPerBlockOptin = (size_t)shared_bytes;
    return failed ? last_error : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    CUcontext context = NULL;
    return CALL(cuDevicePrimaryCtxRetain, &context, device) ? last_error : CALL(cuCtxSetCurrent, context);
}

cudaError_t cudaDeviceSynchronize(void) { return IN_CONTEXT(cuCtxSynchronize, ); }

/* ---- Memory ---- */

cudaError_t cudaMalloc(void **data, size_t bytes) {
    *data = NULL;
    return bytes ? IN_CONTEXT(cuMemAlloc_v2, (CUdeviceptr *)data, bytes) : cudaSuccess;
}

cudaError_t cudaFree(void *data) { return data ? IN_CONTEXT(cuMemFree_v2, (CUdeviceptr)data) : cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    return IN_CONTEXT(cuMemGetInfo_v2, available, total);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    (void)kind; /* the addresses tell */
    return IN_CONTEXT(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

cudaError_t cudaMemsetAsync(void *data, int value, size_t bytes, cudaStream_t stream) {
    return IN_CONTEXT(cuMemsetD8Async, (CUdeviceptr)data, (unsigned char)value, bytes, stream);
}

/* Only its type. */
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *data) {
    unsigned type = 0;
    cudaError_t error =
        IN_CONTEXT(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                   (void *[]){&type}, (CUdeviceptr)data);
    *attributes = (struct cudaPointerAttributes){.type = type == 0 ? cudaMemoryTypeUnregistered
                                                         : type == CU_MEMORYTYPE_HOST ? cudaMemoryTypeHost
                                                                                      : cudaMemoryTypeDevice};
    return error;
}

/* ---- Streams and events ---- */

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return IN_CONTEXT(cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return IN_CONTEXT(cuStreamDestroy_v2, stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return IN_CONTEXT(cuStreamSynchronize, stream); }

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    return IN_CONTEXT(cuStreamGetId, stream, id);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return IN_CONTEXT(cuEventCreate, event, CU_EVENT_DEFAULT); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return IN_CONTEXT(cuEventRecord, event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return IN_CONTEXT(cuEventSynchronize, event); }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t first, cudaEvent_t last) {
    return IN_CONTEXT(cuEventElapsedTime_v2, milliseconds, first, last);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return IN_CONTEXT(cuEventDestroy_v2, event); }

/* ---- Graphs ---- */

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    CUstreamCaptureMode exchanged = (CUstreamCaptureMode)*mode;
    cudaError_t error = CALL(cuThreadExchangeStreamCaptureMode, &exchanged);
    *mode = (enum cudaStreamCaptureMode)exchanged;
    return error;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return IN_CONTEXT(cuStreamBeginCapture_v2, stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return IN_CONTEXT(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags) {
    return IN_CONTEXT(cuGraphInstantiateWithFlags, executable, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return IN_CONTEXT(cuGraphUpload, executable, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return IN_CONTEXT(cuGraphLaunch, executable, stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return IN_CONTEXT(cuGraphDestroy, graph); }

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return IN_CONTEXT(cuGraphExecDestroy, executable);
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object, void *data, cudaHostFn_t destroy, unsigned count,
                                 unsigned flags) {
    return IN_CONTEXT(cuUserObjectCreate, object, data, destroy, count, flags);
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
    return IN_CONTEXT(cuUserObjectRelease, object, count);
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
    return IN_CONTEXT(cuGraphRetainUserObject, graph, object, count, flags);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
