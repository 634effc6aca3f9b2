/* The functions of lanes_portable.h, by AVX-512. */
#pragma once

#include <immintrin.h>

enum { LANES = 16, STRIP_ROWS = 8, BAND_ROWS = 32 };

#include "backends/cpu/vector/small_floats.h"

#define LANE_NUMBERS ((ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

INLINE floats multiply_add(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE floats greater_of(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE floats lesser_of(floats a, floats b) { return _mm512_min_ps(a, b); }
INLINE floats square_root(floats x) { return _mm512_sqrt_ps(x); }

INLINE floats scaled(floats x, floats exponent) {
    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(exponent, splat(LEAST_EXPONENT), _CMP_NLT_UQ), x,
                                  exponent);
}

INLINE __mmask16 first_lanes(int64_t count) { return (__mmask16)((1u << count) - 1); }
INLINE floats get_some(const float *from, int64_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
INLINE void put_some(float *to, floats value, int64_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

INLINE bits get_shorts(const void *from) { return (bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)); }
INLINE void put_shorts(void *to, bits value) {
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)value));
}

INLINE bits get_bytes(const void *from) { return (bits)_mm512_cvtepu8_epi32(_mm_loadu_si128(from)); }
INLINE void put_bytes(void *to, bits value) { _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)value)); }

INLINE floats get_f16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void put_f16(void *to, floats value) {
    _mm256_storeu_si256(to, _mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
}

INLINE floats swap_lanes(floats x, int distance) {
    return _mm512_permutexvar_ps((__m512i)(LANE_NUMBERS ^ distance), x);
}

/* Each round swaps the two off-diagonal quarters of every square whose side is twice `half`. */
INLINE void transpose_square(const floats in[LANES], floats out[LANES]) {
    const floats *from = in;
    UNROLLED
    for (int half = 1; half < LANES; half *= 2, from = out) {
        ints upper = LANE_NUMBERS + (((LANE_NUMBERS & half) != 0) & (LANES - half)), lower = upper + half;
        UNROLLED
        for (int row = 0; row < LANES; row++) {
            if (row & half)
                continue;
            floats first = from[row], second = from[row + half];
            out[row] = _mm512_permutex2var_ps(first, (__m512i)upper, second);
            out[row + half] = _mm512_permutex2var_ps(first, (__m512i)lower, second);
        }
    }
}
