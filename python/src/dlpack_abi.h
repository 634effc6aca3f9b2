/* The part of DLPack 1.x's binary interface that the binding reads, so that building it needs no DLPack. */
#ifndef TILEGYM_PYTHON_DLPACK_ABI_H
#define TILEGYM_PYTHON_DLPACK_ABI_H

#include <stdint.h>

#define DLPACK_MAJOR_VERSION 1

enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 };

typedef struct DLDevice {
    int32_t device_type, device_id;
} DLDevice;

typedef struct DLDataType {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

/* A capsule named "dltensor" holds a struct that begins with this one. */
typedef struct DLTensor {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

enum { DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2 };

/* In a capsule named "dltensor_versioned". */
typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    DLTensor tensor;
} dlpack_versioned;

/* In a capsule named "dlpack_exchange_api". The functions return 0, or set a Python exception. */
typedef struct dlpack_exchange {
    uint32_t major, minor;
    const void *older_version;
    const void *owning_conversions[3];
    int (*describe)(void *array, DLTensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dlpack_exchange;

#endif
