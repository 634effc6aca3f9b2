/* The part of cuBLASLt's binary interface that we call, the same in versions 12 and 13. Declaring it here
 * lets a build without that library's headers use it wherever it is installed later. */
#ifndef TILEGYM_BACKENDS_CUBLAS_LT_H
#define TILEGYM_BACKENDS_CUBLAS_LT_H

#include <tilegym/tilegym.h>

typedef struct lt_context *lt_handle;
typedef struct lt_operation_descriptor *lt_operation;
typedef struct lt_layout_descriptor *lt_layout;
typedef struct lt_preference_descriptor *lt_preference;

typedef struct lt_algorithm {
    uint64_t opaque[8];
} lt_algorithm;

typedef struct lt_suggestion {
    lt_algorithm algorithm;
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
} lt_suggestion;

enum { LT_SUCCESS = 0, LT_ALLOC_FAILED = 3, LT_INVALID_VALUE = 7, LT_NOT_SUPPORTED = 15 };
enum { LT_F32 = 0, LT_F16 = 2, LT_BF16 = 14, LT_E4M3 = 28, LT_E5M2 = 29 };
enum { LT_COMPUTE_F32 = 68, LT_COMPUTE_TF32 = 77 };
enum { LT_EPILOGUE_NONE = 1, LT_EPILOGUE_RELU = 2, LT_EPILOGUE_BIAS = 4, LT_EPILOGUE_GELU = 32 };
enum { LT_REDUCE_IN_COMPUTE_TYPE = 2 };

/* Attributes of each kind of descriptor. */
enum { LT_LAYOUT_BATCH_COUNT = 5, LT_LAYOUT_BATCH_STRIDE = 6 };
enum {
    LT_OPERATION_TRANSPOSE_A = 3, /* B's follows */
    LT_OPERATION_EPILOGUE = 7,
    LT_OPERATION_BIAS = 8,
    LT_OPERATION_SCALE_A = 17,
    LT_OPERATION_SCALE_B = 18,
};
enum {
    LT_PREFER_WORKSPACE_BYTES = 1,
    LT_PREFER_REDUCTIONS = 3,
    LT_PREFER_ALIGNMENT_A = 5, /* B's, C's and D's follow */
};

typedef struct tgi_lt {
    int (*create)(lt_handle *handle);
    const char *(*status_text)(int status);
    int (*operation_create)(lt_operation *operation, int compute_type, int scale_type);
    int (*operation_set)(lt_operation operation, int attribute, const void *value, size_t size);
    int (*operation_destroy)(lt_operation operation);
    int (*layout_create)(lt_layout *layout, int type, uint64_t rows, uint64_t cols, int64_t leading);
    int (*layout_set)(lt_layout layout, int attribute, const void *value, size_t size);
    int (*layout_destroy)(lt_layout layout);
    int (*preference_create)(lt_preference *preference);
    int (*preference_set)(lt_preference preference, int attribute, const void *value, size_t size);
    int (*preference_destroy)(lt_preference preference);
    int (*suggest)(lt_handle handle, lt_operation operation, lt_layout a, lt_layout b, lt_layout c,
                   lt_layout d, lt_preference preference, int wanted, lt_suggestion *found, int *count);
    int (*matmul)(lt_handle handle, lt_operation operation, const void *alpha, const void *a,
                  lt_layout a_layout, const void *b, lt_layout b_layout, const void *beta, const void *c,
                  lt_layout c_layout, void *d, lt_layout d_layout, const lt_algorithm *algorithm,
                  void *workspace, size_t workspace_bytes, tg_stream stream);
} tgi_lt;

/* Loads the library, and gives the handle of `device`, which is current. Both last as long as the process.
 * TG_ERR_UNSUPPORTED if the library is not installed. */
tg_status tgi_lt_open(tg_device device, const tgi_lt **lt, lt_handle *handle);
/* TG_OK for LT_SUCCESS; else a failure that says what was being done. */
tg_status tgi_lt_check(int status, const char *doing);

#endif
