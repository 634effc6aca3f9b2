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
    /* Each list ends with TG_HOST_END. The second counts, unless it is NULL, as in a plugin built for 0.1. */
    tg_host_parameter parameters[25];
    const tg_host_parameter *all_parameters;
    uint64_t reserved[3];
} tg_host_kernel;

enum { TG_HOST_COL_STEP = 8 };

/* A tile stores only its live rows and columns, row-major and with no gaps. Each later row repeats the last
 * live one, and so does each later column. So padding and constants cost little however large the tile. */
typedef struct tg_host_tile {
    void *cells; /* with room for the whole tile: float, or int64_t for indices and for a view of integers */
    int32_t rows, cols, cell_size;
    int32_t live_rows, live_cols; /* the latter is `cols`, unless both are multiples of TG_HOST_COL_STEP */
} tg_host_tile;

/* A factor of a product: a tile of floats or, if that is NULL, the rows x cols tile at (i, j) of a view. */
typedef struct tg_host_factor {
    tg_host_tile *tile;
    const tg_host_view *view;
    int64_t i, j;
    int32_t rows, cols;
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

/* Stores at least `cols` columns of the tile, in place. Its value stays the same, so any primitive may do
 * this to an input. */
TG_API void tg_host_widen(tg_host_tile *tile, int64_t cols);

/* The language's primitives of the same names. */
TG_API void tg_host_slice(tg_host_view *view, int64_t index);
TG_API void tg_host_row_range(tg_host_block *block, tg_host_view *view, int64_t first, int64_t count);
TG_API void tg_host_element(tg_host_block *block, const tg_host_view *view, int64_t row, int64_t col,
                            void *out);
TG_API void tg_host_load(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j,
                         const void *padding, tg_host_tile *out);
TG_API void tg_host_store(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j,
                          tg_host_tile *tile);
TG_API void tg_host_gather(tg_host_block *block, const tg_host_view *view, tg_host_tile *rows,
                           tg_host_tile *cols, const void *padding, tg_host_tile *out);
TG_API void tg_host_scatter(tg_host_block *block, const tg_host_view *view, tg_host_tile *rows,
                            tg_host_tile *cols, tg_host_tile *tile);
TG_API void tg_host_round_to(tg_host_block *block, tg_dtype dtype, tg_host_tile *tile, tg_host_tile *out);
TG_API void tg_host_apply(tg_host_block *block, tg_host_function function, tg_host_tile *tile,
                          tg_host_tile *out);
TG_API void tg_host_fold_rows(tg_host_block *block, tg_host_fold fold, tg_host_tile *tile, tg_host_tile *out);
TG_API void tg_host_transpose(tg_host_block *block, tg_host_tile *tile, tg_host_tile *out);
TG_API void tg_host_mma(tg_host_block *block, const tg_host_factor *a, const tg_host_factor *b,
                        tg_host_tile *acc, tg_host_tile *out);

/* The atomics: by position as for a store, and by index as for a scatter. */
TG_API void tg_host_update(tg_host_block *block, tg_host_fold how, const tg_host_view *view, int64_t i,
                           int64_t j, tg_host_tile *tile);
TG_API void tg_host_update_at(tg_host_block *block, tg_host_fold how, const tg_host_view *view,
                              tg_host_tile *rows, tg_host_tile *cols, tg_host_tile *tile);

TG_API void tg_host_print(tg_host_block *block, const char *label, tg_host_tile *tile);
/* An assertion has failed, at this element or, if `row` is negative, on a scalar. The block runs on. */
TG_API void tg_host_fail(tg_host_block *block, const char *message, const char *file, int line, int row,
                         int col);

#ifdef __cplusplus
}
#endif
#endif
