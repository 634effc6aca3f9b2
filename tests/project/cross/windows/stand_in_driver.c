/* Stands in for nvcuda.dll, and for HIP's runtime. STAND_IN_GPU says what it has: "radeon", "b200", "crash",
 * or else nothing that starts. Its memory is the host's, and a launch only prints its kernel's name. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, performance-no-int-to-ptr,
// readability-inconsistent-declaration-parameter-name)

static int is(const char *gpu) { return getenv("STAND_IN_GPU") && strcmp(getenv("STAND_IN_GPU"), gpu) == 0; }

int hipRuntimeGetVersion(int *version) { return *version = 70151803, 0; }

CUresult cuDriverGetVersion(int *version) { return *version = 13000, CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult error, const char **text) {
    return *text = "the stand-in's error", CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    if (is("crash"))
        RaiseException(EXCEPTION_ILLEGAL_INSTRUCTION, 0, 0, NULL);
    return is("radeon") || is("b200") ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "%s", is("radeon") ? "Stand-in Radeon [ZLUDA]" : "Stand-in B200");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    int radeon = is("radeon");
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR            ? (radeon ? 8 : 10)
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR          ? (radeon ? 5 : 0)
             : which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              ? 48
             : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? (radeon ? 64 : 227) << 10
                                                                              : 4 << 20;
    return CUDA_SUCCESS;
}

/* ---- Contexts: work without a current one is refused, as by a real driver ---- */

static _Thread_local CUcontext current;
#define IN_CONTEXT(work) (current ? ((void)(work), CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT)

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return *context = (CUcontext)1, CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext *context) { return *context = current, CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) { return *context = current, current = NULL, CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr *data, size_t bytes) {
    return IN_CONTEXT(*data =
                          (CUdeviceptr)VirtualAlloc(NULL, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE));
}
CUresult cuMemFree(CUdeviceptr data) { return IN_CONTEXT(VirtualFree((void *)data, 0, MEM_RELEASE)); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return IN_CONTEXT(memcpy((void *)to, (void *)from, bytes));
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **values, CUdeviceptr data) {
    return IN_CONTEXT(*(unsigned *)values[0] = CU_MEMORYTYPE_DEVICE);
}
CUresult cuStreamSynchronize(CUstream stream) { return IN_CONTEXT(0); }

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return IN_CONTEXT(*module = (CUmodule)(memcmp(image, "\177ELF", 4) == 0 ? "a cubin" : "PTX"));
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    enum { ROOM = 256 };
    return IN_CONTEXT(
        snprintf((char *)(*function = malloc(ROOM)), ROOM, "%s from %s", name, (const char *)module));
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    return IN_CONTEXT(0);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
    return IN_CONTEXT(fprintf(stderr, "the stand-in launched %s\n", (const char *)function));
}

static CUresult not_supported(void) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found) {
    HMODULE self = GetModuleHandleA("nvcuda.dll");
    char second[64];
    snprintf(second, sizeof second, "%s_v2", name);
    *function = (void *)GetProcAddress(self, GetProcAddress(self, second) ? second : name);
    *function = *function ? *function : (void *)not_supported;
    *found = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters, performance-no-int-to-ptr,
// readability-inconsistent-declaration-parameter-name)
