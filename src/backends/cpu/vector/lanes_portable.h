/* What differs between instruction sets, in plain C. Each other lanes_*.h has the same functions. */
#pragma once

/* See multiply.h. A band is whole strips, and whole squares of LANES for a transposed factor. */
enum { LANES = 4, STRIP_ROWS = 4, BAND_ROWS = 24 };

#include "backends/cpu/vector/small_floats.h"

#define LANE_NUMBERS ((ints){0, 1, 2, 3})

typedef uint16_t shorts __attribute__((vector_size(2 * LANES)));
typedef uint8_t bytes __attribute__((vector_size(LANES)));

INLINE floats multiply_add(floats a, floats b, floats c) { return a * b + c; }

/* Where either is NaN, these give b. */
INLINE floats greater_of(floats a, floats b) { return pick(a > b, a, b); }
INLINE floats lesser_of(floats a, floats b) { return pick(a < b, a, b); }

INLINE floats square_root(floats x) { return (floats){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }

/* x times 2 to a whole exponent of at most 129, rounded once; zero if that is below LEAST_EXPONENT. */
INLINE floats scaled(floats x, floats exponent) { return scaled_in_two_steps(x, exponent); }

/* The first `count` lanes, fewer than all. The others read as zero. */
INLINE floats get_some(const float *from, int64_t count) {
    return (floats){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
INLINE void put_some(float *to, floats value, int64_t count) {
    for (int lane = 0; lane < LANES && lane < count; lane++)
        to[lane] = value[lane];
}

INLINE bits get_shorts(const void *from) {
    shorts value;
    memcpy(&value, from, sizeof value);
    return __builtin_convertvector(value, bits);
}
INLINE void put_shorts(void *to, bits value) {
    shorts narrow = __builtin_convertvector(value, shorts);
    memcpy(to, &narrow, sizeof narrow);
}

INLINE bits get_bytes(const void *from) {
    bytes value;
    memcpy(&value, from, sizeof value);
    return __builtin_convertvector(value, bits);
}
INLINE void put_bytes(void *to, bits value) {
    bytes narrow = __builtin_convertvector(value, bytes);
    memcpy(to, &narrow, sizeof narrow);
}

INLINE floats get_f16(const void *from) { return widen(F16, get_shorts(from)); }
INLINE void put_f16(void *to, floats value) { put_shorts(to, narrow(F16, value)); }

/* Swaps each lane with the one `distance` away, which is a power of two. */
INLINE floats swap_lanes(floats x, int distance) {
    return (floats){x[distance], x[1 ^ distance], x[2 ^ distance], x[3 ^ distance]};
}

INLINE void transpose_square(const floats in[LANES], floats out[LANES]) {
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        out[lane] = (floats){in[0][lane], in[1][lane], in[2][lane], in[3][lane]};
}
