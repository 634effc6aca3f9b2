/* What a backend's plan() works with: it records launches as data, or declines with a reason.
 *
 * A plan outlives the call that made it, so the tensors that it sees have stand-in addresses. They can be
 * offset, as tg_narrow does, and passed in arguments, but not read. A run puts the real ones in. */
#ifndef TILEGYM_PLAN_H
#define TILEGYM_PLAN_H

#include <tilegym/tilegym.h>

/* Has the compiler check a format. To MinGW, "printf" means Microsoft's old dialect. */
#if defined(__MINGW32__) && !defined(__clang__)
#define TG_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__)
#define TG_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define TG_PRINTF(text, first)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tg_problem tg_problem;
typedef struct tg_planner tg_planner;

/* ---- The machine ---- */

typedef enum tg_toolchain {
    TG_TOOLCHAIN_DEFAULT = 0,
    TG_TOOLCHAIN_HOST = 1,    /* compiled with the library, and run on the CPU */
    TG_TOOLCHAIN_NVRTC = 2,   /* CUDA C++, compiled at run time */
    TG_TOOLCHAIN_TILE_IR = 3, /* CUDA Tile C++, by NVRTC and tileiras */
} tg_toolchain;

/* A real device, or a described one. On the host all is zero. */
typedef struct tg_target {
    int32_t arch; /* the compute capability times ten: 80, 90 */
    int32_t sm_count;
    int32_t shared_bytes; /* the most that one block can have */
    bool portable;        /* kernels load as PTX, and keep to what translation layers take; arch is then 80 */
    bool fast_doubles;    /* it is of sm_90, and its tensor cores multiply doubles at full speed */
    int64_t l2_bytes;
    uint64_t reserved[4];
} tg_target;

TG_API const tg_target *tg_planner_target(const tg_planner *planner);
TG_API tg_toolchain tg_planner_toolchain(const tg_planner *planner);

/* Passes the call to the next backend, and drops what this one has recorded. Return its result. */
TG_API tg_status tg_decline(tg_planner *planner, const char *format, ...) TG_PRINTF(2, 3);

/* Sets aside a row-major tensor in the plan's workspace. It starts each run with unknown contents. */
TG_API tg_tensor tg_scratch(tg_planner *planner, tg_dtype dtype, int rank, const int64_t *shape);

/* ---- Configurations: see docs/tuning.md ---- */

#define TG_MAX_CONFIGS 16
#define TG_MAX_CHOICES 8

/* Names one way to run a problem, in the tuning file and to people: "128x256, 4 stages". */
typedef struct tg_config {
    char name[64];
} tg_config;

/* Offers configurations that are all valid for this problem and target, the likeliest to be fastest first.
 * Gives the index of the one to record: 0, unless tuning has found a better. Only the first TG_MAX_CONFIGS of
 * each, and a plan's first TG_MAX_CHOICES such calls, are tuned. */
TG_API int tg_choose_config(tg_planner *planner, const tg_config *configs, int count);

/* ---- Views of operands. A negative axis counts from the end. ---- */

TG_API tg_tensor tg_narrow(const tg_tensor *tensor, int axis, int64_t start, int64_t length);
TG_API tg_tensor tg_swap_axes(const tg_tensor *tensor, int first, int second);
/* The power of two, at most 16, that divides the address of element 0 in every run. */
TG_API int tg_alignment(const tg_tensor *tensor);
/* Joins neighbouring axes where every tensor's strides allow, and drops those of extent 1. The last `keep`
 * axes stay as they are; the tensors agree on all the others. */
TG_API void tg_merge_axes(tg_tensor *const *tensors, int count, int keep);

static inline int64_t tg_ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }

/* ---- Kernels ---- */

#define TG_MAX_TILE_SIZES 8

/* A function template in an embedded source. The backend generates the entry point that calls it. */
typedef struct tg_kernel {
    const char *name;
    const char *file; /* a tg_source.path of the backend's table */
    /* Only TILE_EXPORT sets these: the one configuration that is compiled for the host. */
    const struct tg_host_kernel *host;
    int32_t host_tile[TG_MAX_TILE_SIZES];
    uint64_t reserved[4];
} tg_kernel;

/* Declares `NAME_kernel`, the descriptor that TILE_EXPORT(NAME, ...) defines beside a tile kernel. */
#define TG_TILE_KERNEL(name) extern const tg_kernel name##_kernel

typedef enum tg_arg_kind {
    TG_ARG_END = 0,
    TG_ARG_VIEW = 1,
    TG_ARG_POINTER = 2,
    TG_ARG_INT = 3,
    TG_ARG_FLOAT = 4,
    TG_ARG_CONST = 5,
    TG_ARG_ATTR = 6,
} tg_arg_kind;

typedef struct tg_arg {
    tg_arg_kind kind;
    bool absent; /* a view or pointer of an optional operand that was left out */
    bool tf32;   /* mma() may round this staged f32 view to tf32 */
    bool ragged; /* a hopper kernel gets a second tensor map, for this staged view's last lines */
    tg_tensor tensor;
    tg_value value;         /* a number, or an attribute's name */
    int32_t staged_tile[2]; /* rows and columns, if the view feeds a staged loop */
    uint32_t is_result;     /* see tg_arg_result */
    uint16_t is_streamed;   /* this staged view is read once, and each tile's lines lie together in memory */
    uint8_t has_block_scales; /* on multiply()'s b, if the kernel passes block_scales() */
    uint8_t has_second;       /* the same, if it passes both(). The second is the fourth view */
    uint64_t reserved[1];
} tg_arg;

/* The kernel's `View`: the last two axes, at slice bid(1) of the others. Rank 1 is a row, and rank 0 is 1
 * x 1. NULL gives a view that tests false. */
TG_API tg_arg tg_arg_view(const tg_tensor *tensor);
/* Its `IndexView`: the same, of integers or bools. */
TG_API tg_arg tg_arg_index_view(const tg_tensor *tensor);
/* A view with one value per row: the tensor with a last axis of 1 added. */
TG_API tg_arg tg_arg_column(const tg_tensor *tensor);
/* A view that the kernel stages in tiles of this size. On Hopper it brings a tensor map if it can. A launch
 * of a tile kernel that names no such view has the sizes taken from the kernel. */
TG_API tg_arg tg_arg_staged(const tg_tensor *tensor, int tile_rows, int tile_cols);
/* A view that the kernel only stores to, each element once, or only adds to. On Hopper the copy engine then
 * does the writing. */
TG_API tg_arg tg_arg_result(const tg_tensor *tensor);
TG_API tg_arg tg_arg_pointer(const tg_tensor *tensor); /* a typed pointer, for GPU kernels */
TG_API tg_arg tg_arg_int(int64_t value);               /* an `Index` */
TG_API tg_arg tg_arg_float(double value);              /* a `float` */
TG_API tg_arg tg_arg_const(int32_t value);             /* a `Const`: each value is a GPU kernel of its own */
TG_API tg_arg tg_arg_attr(const char *name);           /* an attribute's value in each run: Index or float */

#define TG_MAX_ARGS 64
#define TG_ARGS(...) ((const tg_arg[]){__VA_ARGS__, {.kind = TG_ARG_END}})

/* How a GPU's threads share a tile. */
typedef enum tg_thread_map {
    TG_MAP_NONE = 0, /* plain CUDA C++: the kernel places its own threads */
    TG_MAP_ROWS = 1, /* a thread holds runs of neighbouring columns */
    TG_MAP_MMA = 2,  /* the tensor cores' fragment order: a warp holds strips of 16 rows */
} tg_thread_map;

typedef struct tg_launch {
    const tg_kernel *kernel;
    int32_t tile[TG_MAX_TILE_SIZES]; /* the template arguments, up to the first zero; host_tile on the host */
    int64_t blocks;                  /* bid(0) runs below this; nothing is launched for 0 */
    int64_t slices;                  /* bid(1) runs below this; 0 means 1 */

    /* The rest is for GPUs. */
    tg_thread_map map;
    int32_t threads;
    int32_t producer_threads; /* more threads, outside the map: see <tilegym/hopper/hopper.h> */
    int32_t threads_per_row;  /* TG_MAP_ROWS: how many of `threads` lie side by side */
    int32_t run;              /* TG_MAP_ROWS: neighbouring columns per thread */
    int32_t cluster;          /* thread blocks that act as one block, side by side; 0 means 1 */
    int32_t stages;           /* the most that a staged loop fetches ahead; 0 leaves it to the backend */
    int32_t blocks_per_sm;    /* caps registers so that this many fit; 0 leaves it to the compiler */
    int32_t shared_bytes;     /* dynamic shared memory, for a kernel in CUDA C++ that lays it out itself */
    bool rows_fit;            /* promises that one tile spans a whole row: see sweep() */
    int64_t section;          /* so many slices run side by side, block by block; 0 means 1 */
    uint64_t reserved[7];
} tg_launch;

/* Adds a launch to the plan. `args`, by TG_ARGS, is copied. */
TG_API tg_status tg_record(tg_planner *planner, const tg_launch *launch, const tg_arg *args);

/* ---- Ready-made tilings: each picks a configuration for the target, and records one launch ---- */

/* For `template <int ROWS, int COLS>` over views of one shape, each block taking the tile at place(). It
 * reorders and joins their axes to follow memory, so the kernel must not depend on an element's position. */
TG_API tg_status tg_plan_elementwise(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* The same for a kernel that does: the first view keeps its columns, and its rows stay in order. Views that
 * agree with it on all but their last axis, such as tg_arg_column's, keep in step with it. */
TG_API tg_status tg_plan_tiles(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* For `template <int ROWS, int COLS>`, each block taking ROWS whole rows. The first view sets the width.
 * Views of rank 2 or more agree on all but their last axis. */
TG_API tg_status tg_plan_rows(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* The same, told how many operands' rows the kernel holds from one pass to the next; 0 if it makes one pass.
 * tg_plan_rows takes that to be all but one of the views of the full width, and at least one. Told 3 or
 * more, it limits a GPU's registers. */
TG_API tg_status tg_plan_rows_holding(tg_planner *planner, const tg_kernel *kernel, int held_rows,
                                      const tg_arg *args);
/* For `template <int M, int N, int K>`, whose first views are a[..., M, K], b[..., K, N] and c[..., M, N],
 * each block taking the tile of c at place_in_bands(). It stages a and b. */
TG_API tg_status tg_plan_product(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* The configuration that it would pick, for a plan that counts its own blocks and stages its own views. */
TG_API tg_launch tg_product_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *a,
                                   const tg_tensor *b, const tg_tensor *c);

/* For `template <int M, int N, int K>` that calls multiply() of <tilegym/tile/multiply.h> once, on its first
 * three views, and stores nothing else. That leaves the library free to divide and share the tiles. */
TG_API tg_status tg_plan_multiply(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* The same, where the kernel's function is as slow as an exp or slower. */
TG_API tg_status tg_plan_multiply_with_slow_finish(tg_planner *planner, const tg_kernel *kernel,
                                                   const tg_arg *args);
/* The same for multiply_groups(), whose first views are a[T, K], b[E, K, N] and c[T, N]. */
TG_API tg_status tg_plan_multiply_groups(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);
/* Whether multiply() would be much faster with a copy of this operand that is aligned, and contiguous along
 * K. `k_axis` is -1 for a, and -2 for b. */
TG_API bool tg_multiply_wants_copy(const tg_planner *planner, const tg_arg *operand, int k_axis);

/* Whether Hopper's copy engine can address the view: one of its last two axes is contiguous, and the address
 * and the other strides are positive multiples of 16 bytes. */
TG_API bool tg_fits_tma(const tg_tensor *tensor);

/* For `template <int M, int N, int K>` that calls multiply_rows() of <tilegym/tile/multiply_rows.h> on
 * gathered rows of its first two views. Each block takes the tile of the third at place(). */
TG_API tg_status tg_plan_multiply_rows(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);

#define TG_MOST_PIXELS (1 << 29) /* convolve() counts pixels and steps in 32 bits */

/* Where a convolution's filters lie on its images. Pairs are down, then across. Along each, tap t of the
 * result's pixel p reads the image's pixel p * stride - padding + t * dilation, or zero if it has none. */
typedef struct tg_windows {
    int64_t sides[2], out_sides[2], taps[2];
    int64_t stride, padding, dilation; /* the last two may be negative */
    uint64_t reserved[7];
} tg_windows;

/* For `template <int M, int N, int K>` that calls convolve() of <tilegym/tile/convolve.h> once, and stores
 * nothing else. Its first arguments are x[pixels, C], w[taps, F, C] and y[pixels, F]. After `args` it gets
 * the nine members of a tile::Windows: seven as Index, and the taps as Const. */
TG_API tg_status tg_plan_convolve(tg_planner *planner, const tg_kernel *kernel, const tg_windows *windows,
                                  const tg_arg *args);

/* ---- Steps that are host code: a library call, or plain C ---- */

typedef struct tg_callback {
    /* Gets real addresses. On a GPU, the tensors' device is current, and the work goes on `stream`.
     * `workspace` is the start of the plan's first tg_scratch. */
    tg_status (*run)(const void *state, const tg_problem *problem, tg_stream stream, void *workspace);
    /* Optional. Runs once before any run, with the device current; never for a described GPU. It may return
     * TG_ERR_UNSUPPORTED through tg_fail, which declines the call. */
    tg_status (*prepare)(void *state);
    void (*destroy)(void *state); /* optional; also called if recording or planning fails */
    void *state;
    uint64_t reserved[4];
} tg_callback;

TG_API tg_status tg_record_callback(tg_planner *planner, const tg_callback *callback);

#ifdef __cplusplus
}
#endif
#endif
