/* The loops that take the time. They are written once, in vector/, and compiled for each instruction set. */
#ifndef TILEGYM_BACKENDS_CPU_ROUTINES_H
#define TILEGYM_BACKENDS_CPU_ROUTINES_H

#include <tilegym/tile/host/runtime.h>

/* A rectangle of floats of any type, all of it in range. */
typedef struct tgi_patch {
    char *data;
    int64_t rows, cols;
    int64_t row_stride, col_stride; /* in bytes */
    tg_dtype dtype;
} tgi_patch;

/* A `pitch` is the distance, in floats, from one row of a buffer to the next. */
typedef struct tgi_routines {
    void (*read)(const tgi_patch *from, float *to, int64_t pitch);
    void (*write)(const tgi_patch *to, const float *from, int64_t pitch);
    void (*round_to)(tg_dtype dtype, const float *from, float *to, int64_t count);
    void (*apply)(tg_host_function function, const float *from, float *to, int64_t count);
    void (*fold_rows)(tg_host_fold fold, const float *from, int64_t rows, int64_t cols, float *to);
    /* sum += a b, with a's values first rounded to `a_type`. */
    void (*multiply)(const tgi_patch *a, tg_dtype a_type, const tgi_patch *b, float *sum, int64_t pitch);
} tgi_routines;

extern const tgi_routines tgi_portable_routines, tgi_avx2_routines, tgi_avx512_routines;
/* The widest that this CPU has, and that TILEGYM_CPU_VECTOR_BITS allows. */
tg_status tgi_choose_routines(const tgi_routines **routines);

static inline int64_t tgi_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tgi_most(int64_t a, int64_t b) { return a > b ? a : b; }

/* At most `rows` x `cols` of a patch, from an element that is in it. */
static inline tgi_patch tgi_patch_part(const tgi_patch *whole, int64_t row, int64_t col, int64_t rows,
                                       int64_t cols) {
    tgi_patch part = *whole;
    part.data += row * whole->row_stride + col * whole->col_stride;
    part.rows = tgi_least(rows, whole->rows - row);
    part.cols = tgi_least(cols, whole->cols - col);
    return part;
}

static inline tgi_patch tgi_patch_transposed(const tgi_patch *patch) {
    return (tgi_patch){patch->data,       patch->cols,       patch->rows,
                       patch->col_stride, patch->row_stride, patch->dtype};
}

#endif
