/* Between memory of any type that a View has, and any strides, and rows of f32. */
#pragma once

#include "backends/cpu/vector/lanes.h"

/* Calls an INLINE function with the type as a constant first argument. A pair moves as its byte. */
#define FOR_TYPE(dtype, function, ...)                                                                       \
    ((dtype) == TG_BF16     ? function(TG_BF16, __VA_ARGS__)                                                 \
     : (dtype) == TG_F16    ? function(TG_F16, __VA_ARGS__)                                                  \
     : (dtype) == TG_F8E4M3 ? function(TG_F8E4M3, __VA_ARGS__)                                               \
     : (dtype) == TG_F8E5M2 ? function(TG_F8E5M2, __VA_ARGS__)                                               \
     : (dtype) == TG_F32    ? function(TG_F32, __VA_ARGS__)                                                  \
     : (dtype) == TG_F8E8M0 ? function(TG_F8E8M0, __VA_ARGS__)                                               \
     : (dtype) == TG_I8     ? function(TG_I8, __VA_ARGS__)                                                   \
                            : function(TG_U8, __VA_ARGS__))

/* Elements that are not neighbours in memory, or do not fill a vector, pass through a buffer of this many. */
enum { BATCH = 64 };

INLINE int64_t size_of(tg_dtype dtype) {
    return dtype == TG_F32 ? 4 : dtype == TG_F16 || dtype == TG_BF16 ? 2 : 1;
}

INLINE floats get_typed(tg_dtype dtype, const char *from) {
    switch (dtype) {
    case TG_F16:
        return get_f16(from);
    case TG_BF16:
        return widen_bf16(get_shorts(from));
    case TG_F8E4M3:
        return widen(E4M3, get_bytes(from));
    case TG_F8E5M2:
        return widen(E5M2, get_bytes(from));
    case TG_F8E8M0:
        return widen_e8m0(get_bytes(from));
    case TG_I8:
        return __builtin_convertvector((ints)(get_bytes(from) << 24) >> 24, floats);
    case TG_U8:
        return __builtin_convertvector((ints)get_bytes(from), floats);
    default:
        return get(from);
    }
}

INLINE void put_typed(tg_dtype dtype, char *to, floats value) {
    switch (dtype) {
    case TG_F16:
        put_f16(to, value);
        break;
    case TG_BF16:
        put_shorts(to, narrow_bf16(value));
        break;
    case TG_F8E4M3:
        put_bytes(to, narrow(E4M3, value));
        break;
    case TG_F8E5M2:
        put_bytes(to, narrow(E5M2, value));
        break;
    case TG_F8E8M0:
        put_bytes(to, narrow_e8m0(value));
        break;
    case TG_I8:
    case TG_U8:
        put_bytes(to, narrow_to_byte(value, dtype == TG_I8 ? INT8_MIN : 0));
        break;
    default:
        put(to, value);
    }
}

/* These two move a whole vector, or the `left` floats that remain. */
INLINE floats get_up_to(const float *from, int64_t left) {
    return left < LANES ? get_some(from, left) : get(from);
}
INLINE void put_up_to(float *to, floats value, int64_t left) {
    if (left < LANES)
        put_some(to, value, left);
    else
        put(to, value);
}

INLINE void read_row(tg_dtype dtype, const char *from, int64_t stride, float *to, int64_t count) {
    const int64_t size = size_of(dtype);
    int64_t done = 0;
    if (stride == size)
        for (; done + LANES <= count; done += LANES)
            put(to + done, get_typed(dtype, from + done * size));
    if (stride == size && dtype == TG_F32 && done < count) {
        put_some(to + done, get_some((const float *)from + done, count - done), count - done);
        return;
    }
    for (; done < count; done += BATCH) {
        char packed[(BATCH + LANES) * sizeof(float)], *end = packed;
        int64_t length = tgi_least(BATCH, count - done);
        for (int64_t i = 0; i < length; i++, end += size)
            memcpy(end, from + (done + i) * stride, (size_t)size);
        put(end, splat(0));
        for (int64_t i = 0; i < length; i += LANES)
            put_up_to(to + done + i, get_typed(dtype, packed + i * size), length - i);
    }
}

INLINE void write_row(tg_dtype dtype, char *to, int64_t stride, const float *from, int64_t count) {
    const int64_t size = size_of(dtype);
    int64_t done = 0;
    if (stride == size)
        for (; done + LANES <= count; done += LANES)
            put_typed(dtype, to + done * size, get(from + done));
    if (stride == size && dtype == TG_F32 && done < count) {
        put_some((float *)to + done, get_some(from + done, count - done), count - done);
        return;
    }
    for (; done < count; done += BATCH) {
        char packed[BATCH * sizeof(float)];
        int64_t length = tgi_least(BATCH, count - done);
        for (int64_t i = 0; i < length; i += LANES)
            put_typed(dtype, packed + i * size, get_up_to(from + done + i, length - i));
        for (int64_t i = 0; i < length; i++)
            memcpy(to + (done + i) * stride, packed + i * size, (size_t)size);
    }
}

/* Reads whole squares of a patch whose columns are contiguous, and turns each in registers. */
INLINE void read_squares(tg_dtype dtype, tgi_patch from, float *to, int64_t pitch) {
    for (int64_t col = 0; col < from.cols; col += LANES) {
        for (int64_t row = 0; row < from.rows; row += LANES) {
            floats columns[LANES], rows[LANES];
            UNROLLED
            for (int i = 0; i < LANES; i++)
                columns[i] = get_typed(dtype, from.data + (col + i) * from.col_stride + row * size_of(dtype));
            transpose_square(columns, rows);
            UNROLLED
            for (int i = 0; i < LANES; i++)
                put(to + (row + i) * pitch + col, rows[i]);
        }
    }
}

INLINE void read_typed(tg_dtype dtype, tgi_patch from, float *to, int64_t pitch) {
    tgi_patch squares = {0};
    if (from.row_stride == size_of(dtype) && from.col_stride != size_of(dtype)) {
        squares = tgi_patch_part(&from, 0, 0, from.rows / LANES * LANES, from.cols / LANES * LANES);
        read_squares(dtype, squares, to, pitch);
    }
    for (int64_t row = squares.cols == from.cols ? squares.rows : 0; row < from.rows; row++) {
        int64_t col = row < squares.rows ? squares.cols : 0;
        read_row(dtype, from.data + row * from.row_stride + col * from.col_stride, from.col_stride,
                 to + row * pitch + col, from.cols - col);
    }
}

INLINE void write_typed(tg_dtype dtype, tgi_patch to, const float *from, int64_t pitch) {
    for (int64_t row = 0; row < to.rows; row++)
        write_row(dtype, to.data + row * to.row_stride, to.col_stride, from + row * pitch, to.cols);
}

/* A single column moves faster as a row. */
INLINE tgi_patch lying_down(const tgi_patch *patch, int64_t pitch) {
    return patch->cols == 1 && pitch == 1 ? tgi_patch_transposed(patch) : *patch;
}

static void read_patch(const tgi_patch *from, float *to, int64_t pitch) {
    FOR_TYPE(from->dtype, read_typed, lying_down(from, pitch), to, pitch);
}

static void write_patch(const tgi_patch *to, const float *from, int64_t pitch) {
    FOR_TYPE(to->dtype, write_typed, lying_down(to, pitch), from, pitch);
}

INLINE void round_typed(tg_dtype dtype, const float *from, float *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES) {
        char stored[sizeof(floats)];
        put_typed(dtype, stored, get_up_to(from + i, count - i));
        put_up_to(to + i, get_typed(dtype, stored), count - i);
    }
}

static void round_floats(tg_dtype dtype, const float *from, float *to, int64_t count) {
    FOR_TYPE(dtype, round_typed, from, to, count);
}
