/* tilegym for callers: describe tensors, dispatch an op by name.
 *
 * Valid C11 and C++20; includes no CUDA header. Every function is thread-safe. None aborts or exits: a
 * failure is a status, with a sentence in tg_last_error(), and a refused call writes nothing. */
#ifndef TILEGYM_TILEGYM_H
#define TILEGYM_TILEGYM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TG_VERSION_MAJOR 0
#define TG_VERSION_MINOR 1
#define TG_VERSION_PATCH 0

#ifdef _WIN32
#define TG_API __declspec(dllexport) /* a plugin exports its table so, and a caller needs no dllimport */
#else
#define TG_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#ifdef __clang__
/* Clang takes TG_ZERO, which changes neither layout nor calling convention, for a break with C. */
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif
#define TG_ZERO = {} /* lets C++ leave fields out of a designated initialiser without a warning */
extern "C" {
#else
#define TG_ZERO
#endif

/* ---- Errors ---- */

typedef enum tg_status {
    TG_OK = 0,
    TG_ERR_NOT_FOUND = 1,     /* an unknown op, backend or attribute */
    TG_ERR_ARGUMENT = 2,      /* a missing or surplus operand, a bad attribute value, a NULL pointer */
    TG_ERR_SHAPE = 3,         /* a wrong rank or extent, or a size that overflows */
    TG_ERR_DTYPE = 4,         /* an element type that the op does not take */
    TG_ERR_DEVICE = 5,        /* operands on different devices, or on one that is not there */
    TG_ERR_OVERLAP = 6,       /* an output shares memory with another operand or with itself */
    TG_ERR_UNSUPPORTED = 7,   /* a valid call that every backend asked has declined */
    TG_ERR_COMPILE = 8,       /* a kernel does not compile; the message holds the compiler's log */
    TG_ERR_OUT_OF_MEMORY = 9, /* on the host or the device; the next call can succeed */
    TG_ERR_RUNTIME = 10,      /* the driver or a loaded library reported a failure */
    TG_ERR_PLUGIN = 11,       /* a plugin or table was refused */
    TG_ERR_IO = 12,           /* a file or folder could not be used */
} tg_status;

/* This thread's latest failure. Never NULL; valid until the thread's next call into the library. */
TG_API const char *tg_last_error(void);
/* "TG_ERR_SHAPE", and so on. */
TG_API const char *tg_status_name(tg_status status);
/* The running library's version, such as "0.1.0". */
TG_API const char *tg_version(void);

/* ---- Devices ---- */

typedef int32_t tg_device;
#define TG_HOST ((tg_device)0)
#define TG_CUDA(ordinal) ((tg_device)((ordinal) + 1))
#define TG_CUDA_ORDINAL(device) ((int)(device)-1)

/* A cudaStream_t of the device's primary context. NULL is the legacy default stream. Unused on the host. */
typedef void *tg_stream;

/* The first usable GPU, else TG_HOST. TILEGYM_DEVICE=cpu|cuda:N overrides it. */
TG_API tg_device tg_default_device(void);
/* Why tg_default_device() chose as it did, such as "no NVIDIA driver is installed". Static. */
TG_API const char *tg_default_device_reason(void);
/* Whether TILEGYM_BATCH_INVARIANT is 1, when first asked. A row's bits then do not depend on its batch. */
TG_API bool tg_is_batch_invariant(void);
/* GPUs are TG_CUDA(0) to TG_CUDA(count - 1). Zero without a driver. */
TG_API int tg_gpu_count(void);
/* "cpu", or the GPU's product name; "unknown" for a device that is not there. Static. */
TG_API const char *tg_device_name(tg_device device);
/* The bytes that could be allocated now, and those that the device has. Either pointer may be NULL. */
TG_API tg_status tg_device_memory(tg_device device, size_t *available, size_t *total);

/* A non-blocking stream, for programs that make no CUDA call of their own. NULL on the host. */
TG_API tg_status tg_stream_create(tg_device device, tg_stream *stream);
TG_API void tg_stream_destroy(tg_device device, tg_stream stream);
/* Waits for the stream's work, and reports a fault that happened in it. */
TG_API tg_status tg_synchronize(tg_device device, tg_stream stream);

/* ---- Tensors ---- */

typedef enum tg_dtype {
    TG_NO_DTYPE = 0,
    TG_F32 = 1,
    TG_F16 = 2,
    TG_BF16 = 3,
    TG_F8E4M3 = 4, /* OCP: finite, with NaN */
    TG_F8E5M2 = 5,
    TG_I32 = 6,
    TG_I64 = 7,
    TG_BOOL = 8, /* one byte, 0 or 1 */
    TG_F64 = 9,  /* no op takes it; references can read and write it */
    TG_I8 = 10,
    TG_U8 = 11,
    TG_F8E8M0 = 12, /* OCP: a power of two from 2^-127 to 2^127, or NaN */
    /* Pairs. An element is one byte, and holds two values: the first in its low four bits. */
    TG_I4X2 = 13,
    TG_U4X2 = 14,
    TG_F4E2M1X2 = 15, /* OCP: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with a sign */
} tg_dtype;

/* Bytes per element; 0 for a value that is no type. */
TG_API size_t tg_dtype_size(tg_dtype dtype);
/* "f32", "f16", "bf16", "e4m3", "e5m2", "i32", "i64", "bool", "f64", "i8", "u8", "e8m0", "i4x2", "u4x2",
 * "e2m1x2"; else "unknown". */
TG_API const char *tg_dtype_name(tg_dtype dtype);
/* The inverse of tg_dtype_name; TG_NO_DTYPE for any other text. */
TG_API tg_dtype tg_dtype_from_name(const char *name);

#define TG_MAX_RANK 8

/* A value that describes memory and does not own it. Strides count elements, and may be zero or negative.
 * `data` is element (0, ..., 0), aligned to the element's size; it may be NULL if the tensor is empty. */
typedef struct tg_tensor {
    void *data TG_ZERO;
    tg_dtype dtype TG_ZERO;
    tg_device device TG_ZERO;
    int32_t rank TG_ZERO;
    int64_t shape[TG_MAX_RANK] TG_ZERO;
    int64_t stride[TG_MAX_RANK] TG_ZERO;
} tg_tensor;

/* A row-major view of borrowed memory. A bad rank or shape is reported by the call that uses the view. */
TG_API tg_tensor tg_view(const void *data, tg_dtype dtype, tg_device device, int rank, const int64_t *shape);
TG_API int64_t tg_element_count(const tg_tensor *tensor);

/* Gives a tensor that tg_view or tg_infer described new row-major memory, uninitialised, on its device. */
TG_API tg_status tg_alloc(tg_tensor *tensor);
/* Releases what tg_alloc gave, and sets `data` to NULL. Does nothing if it is NULL already. */
TG_API void tg_free(tg_tensor *tensor);
/* Copies between row-major tensors of one type and shape on any devices, in the stream's order. When
 * either is on the host, the copy is complete on return. */
TG_API tg_status tg_copy(const tg_tensor *to, const tg_tensor *from, tg_stream stream);

/* One element of a host tensor of any type and strides, by its row-major position, which is not checked.
 * tg_set rounds to nearest even. An integer or 8-bit type saturates, and one with no NaN takes it as 0. An
 * infinity stays one in e5m2, and is NaN in e4m3. e8m0 takes the nearest power of two, and the greater in a
 * tie. A pair counts as its byte, 0 to 255. */
TG_API double tg_get(const tg_tensor *tensor, int64_t index);
TG_API void tg_set(const tg_tensor *tensor, int64_t index, double value);

/* ---- Calls ---- */

typedef enum tg_attr_type {
    TG_ATTR_NONE = 0,
    TG_ATTR_BOOL = 1,
    TG_ATTR_INT = 2,
    TG_ATTR_FLOAT = 3,
    TG_ATTR_STR = 4,
} tg_attr_type;

typedef union tg_value {
    int64_t i; /* also a bool, as 0 or 1 */
    double f;
    const char *s;
} tg_value;

/* Strings are borrowed for the length of the call. An int may stand for a float, and 0 or 1 for a bool. */
typedef struct tg_attr {
    const char *name TG_ZERO;
    tg_attr_type type TG_ZERO;
    tg_value value TG_ZERO;
} tg_attr;

static inline tg_attr tg_bool(const char *name, bool value) {
    tg_attr attr = {name, TG_ATTR_BOOL, {.i = value}};
    return attr;
}
static inline tg_attr tg_int(const char *name, int64_t value) {
    tg_attr attr = {name, TG_ATTR_INT, {.i = value}};
    return attr;
}
static inline tg_attr tg_float(const char *name, double value) {
    tg_attr attr = {name, TG_ATTR_FLOAT, {.f = value}};
    return attr;
}
static inline tg_attr tg_str(const char *name, const char *value) {
    tg_attr attr = {name, TG_ATTR_STR, {.s = value}};
    return attr;
}

#define TG_MAX_INPUTS 12
#define TG_MAX_OUTPUTS 6
#define TG_MAX_ATTRS 12

/* Zero means default throughout. */
typedef struct tg_call {
    const tg_tensor *in[TG_MAX_INPUTS] TG_ZERO; /* in the op's order; NULL leaves an optional one out */
    tg_tensor *out[TG_MAX_OUTPUTS] TG_ZERO;     /* likewise; only tg_infer changes the descriptions */
    tg_attr attrs[TG_MAX_ATTRS] TG_ZERO;        /* in any order; entries without a name are skipped */
    const char *backend TG_ZERO; /* a comma list: only these, in this order; else TILEGYM_BACKEND */
    tg_stream stream TG_ZERO;
    void *workspace TG_ZERO; /* scratch memory on the tensors' device, aligned to 256 bytes; not cleared */
    size_t workspace_size TG_ZERO;
    uint64_t reserved[8] TG_ZERO; /* must be zero */
} tg_call;

/* Checks the call, plans it or finds its cached plan, and queues the work on call->stream. Without
 * call->workspace, an op that needs one uses memory kept per stream, or per graph under capture. A call
 * that has run once can be captured in a CUDA graph. */
TG_API tg_status tg_dispatch(const char *op, const tg_call *call);

/* Fills in each non-NULL output's shape, row-major strides, device and type. It keeps a type that is already
 * set if the op can produce it. An output that is an input's own tg_tensor is checked, and left as it is. No
 * `data` is read or changed. */
TG_API tg_status tg_infer(const char *op, const tg_call *call);

/* Compiles, in parallel, and loads every kernel that calls like this one can need at other sizes, and runs
 * nothing. `ranges` names the extents that vary, as in "M=1..2048" or "Sq=1..2048 Sk=Sq"; the others stay as
 * in the call. Only the alignment of each `data` matters. With a NULL `workspace_size`, call->stream gets the
 * largest workspace that those sizes need; else that size is stored there, for a caller with its own. */
TG_API tg_status tg_warm_up(const char *op, const tg_call *call, const char *ranges, size_t *workspace_size);

/* ---- Plans: the fast path ---- */

typedef struct tg_plan tg_plan;

/* Chooses a backend, and compiles and loads its kernels. Only the alignment of each `data` matters, and NULL
 * counts as fully aligned. */
TG_API tg_status tg_plan_create(const char *op, const tg_call *call, tg_plan **plan);
/* Never compiles or synchronises, and allocates only as docs/calling.md says. The call may differ from the
 * planned one in its pointers (as aligned as before, up to 16 bytes), stream, workspace and run-time
 * attributes; other changes are refused. Threads may share a plan, each with a workspace of its own. */
TG_API tg_status tg_plan_run(const tg_plan *plan, const tg_call *call);
/* The bytes that tg_plan_run needs in call->workspace. */
TG_API size_t tg_plan_workspace_size(const tg_plan *plan);
/* The name of the backend that took the call. Static. */
TG_API const char *tg_plan_backend(const tg_plan *plan);
/* Work already queued, and captured graphs, stay valid. NULL is allowed. */
TG_API void tg_plan_destroy(tg_plan *plan);

/* The plan that tg_dispatch would run, borrowed from this thread's cache until the thread next calls
 * tg_dispatch, tg_plan_lookup or tg_warm_up. For callers that allocate the workspace themselves. */
TG_API tg_status tg_plan_lookup(const char *op, const tg_call *call, const tg_plan **plan);

/* ---- Graphs: many calls, run as one ---- */

/* Calls in order, with their pointers and attributes frozen: what changes between runs is in tensors. On a
 * GPU it becomes a CUDA graph. It owns one workspace, so use it on one thread and one stream at a time. */
typedef struct tg_graph tg_graph;

TG_API tg_status tg_graph_create(tg_device device, tg_graph **graph);
/* Checks and plans a call as tg_dispatch does, and appends it without running it; a refused one is left out.
 * The tensors' memory must last as long as the graph is run. The call's stream and workspace are ignored. */
TG_API tg_status tg_graph_add(tg_graph *graph, const char *op, const tg_call *call);
/* Queues every call on the stream. The first run after an addition allocates; later ones do not. */
TG_API tg_status tg_graph_run(tg_graph *graph, tg_stream stream);
/* Runs already queued still finish. NULL is allowed. */
TG_API void tg_graph_destroy(tg_graph *graph);

/* ---- More ops ---- */

typedef struct tg_table tg_table; /* see <tilegym/op.h> */

/* Adds all of a table's ops and backends, or none. The table must outlive every later call. Registering the
 * same table again does nothing. */
TG_API tg_status tg_register(const tg_table *table);
/* Loads a shared library and registers its table, or for a path that ends in .json, a manifest of imported
 * kernels. A relative path starts at the working folder; nothing is searched for. Loading it again does
 * nothing. TILEGYM_PLUGINS, a colon list, names more to load. */
TG_API tg_status tg_load_plugin(const char *path);

#ifdef __cplusplus
}
#endif
#endif
