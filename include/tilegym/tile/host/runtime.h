/* The seam between a tile kernel that is compiled for the host and the library's `cpu` backend. Kernels reach
 * it through the tile language, and never name it. */
#ifndef TILEGYM_TILE_HOST_RUNTIME_H
#define TILEGYM_TILE_HOST_RUNTIME_H

#include <tilegym/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tg_host_view {
    char *data; /* element (0, 0); NULL if the operand was left out, or has no such slice */
    int64_t rows, cols;
    int64_t row_stride, col_stride; /* in bytes */
    tg_dtype dtype;
    bool present;
    int64_t slice_index;
    char *first_slice;
    const tg_arg *source;
} tg_host_view;

typedef union tg_host_arg {
    tg_host_view view;
    int64_t integer;
    float real;
} tg_host_arg;

/* The running block. The backend keeps more behind it. */
typedef struct tg_host_block {
    int64_t index[2];
    bool has_avx2; /* with FMA and F16C */
    const tg_host_arg *args;
} tg_host_block;

typedef enum tg_host_parameter {
    TG_HOST_END = 0,
    TG_HOST_VIEW = 1,
    TG_HOST_INDEX_VIEW = 2,
    TG_HOST_INDEX = 3,
    TG_HOST_FLOAT = 4,
    TG_HOST_CONST = 5,
} tg_host_parameter;

typedef struct tg_host_kernel {
    void (*run_block)(tg_host_block *block);
    tg_host_parameter parameters[TG_MAX_ARGS + 1];
    uint64_t reserved[4];
} tg_host_kernel;

/* A row-major tile. Only its first `live` rows are stored: each later one repeats the last of those. Cells
 * are float, or int64_t for indices and for a view of integers. */
typedef struct tg_host_tile {
    void *cells;
    int32_t rows, cols, live;
} tg_host_tile;

/* A factor of a product: a tile of floats or, if `view` is set, the tile of that size at (i, j) of it. */
typedef struct tg_host_factor {
    tg_host_tile tile;
    const tg_host_view *view;
    int64_t i, j;
} tg_host_factor;

typedef enum tg_host_function {
    TG_HOST_EXP = 0,
    TG_HOST_EXP2 = 1,
    TG_HOST_LOG = 2,
    TG_HOST_SQRT = 3,
    TG_HOST_RSQRT = 4,
    TG_HOST_TANH = 5,
    TG_HOST_NORMAL_CDF = 6,
} tg_host_function;

typedef enum tg_host_fold { TG_HOST_SUM = 0, TG_HOST_MAX = 1, TG_HOST_MIN = 2 } tg_host_fold;

/* The language's primitives of the same names. `out` has room for the whole result. Those that return a
 * number give the result's live rows; for the others it has as many as the input. */
TG_API void tg_host_slice(tg_host_view *view, int64_t index);
TG_API void tg_host_row_range(tg_host_block *block, tg_host_view *view, int64_t first, int64_t count);
TG_API void tg_host_element(tg_host_block *block, const tg_host_view *view, int64_t row, int64_t col,
                            void *out);
TG_API int32_t tg_host_load(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j,
                            const void *padding, const tg_host_tile *out);
TG_API void tg_host_store(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j,
                          const tg_host_tile *tile);
TG_API int32_t tg_host_gather(tg_host_block *block, const tg_host_view *view, const tg_host_tile *rows,
                              const tg_host_tile *cols, const void *padding, const tg_host_tile *out);
TG_API void tg_host_scatter(tg_host_block *block, const tg_host_view *view, const tg_host_tile *rows,
                            const tg_host_tile *cols, const tg_host_tile *tile);
TG_API void tg_host_round_to(tg_host_block *block, tg_dtype dtype, const tg_host_tile *tile, float *out);
TG_API void tg_host_apply(tg_host_block *block, tg_host_function function, const tg_host_tile *tile,
                          float *out);
TG_API void tg_host_fold_rows(tg_host_block *block, tg_host_fold fold, const tg_host_tile *tile, float *out);
TG_API int32_t tg_host_transpose(tg_host_block *block, const tg_host_tile *tile, float *out);
TG_API int32_t tg_host_mma(tg_host_block *block, const tg_host_factor *a, const tg_host_factor *b,
                           const tg_host_tile *acc, float *out);

#ifdef __cplusplus
}
#endif
#endif
