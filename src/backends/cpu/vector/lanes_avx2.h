/* The functions of lanes_portable.h, by AVX2, FMA and F16C. */
#pragma once

#include <immintrin.h>

/* A strip's sums take 12 of the 16 registers, enough to hide the latency of two FMA units. */
enum { LANES = 8, STRIP_ROWS = 6, BAND_ROWS = 24 };

#include "backends/cpu/vector/small_floats.h"

#define LANE_NUMBERS ((ints){0, 1, 2, 3, 4, 5, 6, 7})

INLINE floats multiply_add(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE floats greater_of(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE floats lesser_of(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats square_root(floats x) { return _mm256_sqrt_ps(x); }
INLINE floats scaled(floats x, floats exponent) { return scaled_in_two_steps(x, exponent); }

INLINE floats get_some(const float *from, int64_t count) {
    return _mm256_maskload_ps(from, (__m256i)(LANE_NUMBERS < (int32_t)count));
}
/* A masked store is slower than this on AMD's cores. */
INLINE void put_some(float *to, floats value, int64_t count) {
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = value[lane];
}

INLINE __m128i pack_shorts(bits value) {
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)value),
                            _mm256_extracti128_si256((__m256i)value, 1));
}

INLINE bits get_shorts(const void *from) { return (bits)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)); }
INLINE void put_shorts(void *to, bits value) { _mm_storeu_si128(to, pack_shorts(value)); }

INLINE bits get_bytes(const void *from) { return (bits)_mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }
INLINE void put_bytes(void *to, bits value) {
    __m128i shorts = pack_shorts(value);
    _mm_storeu_si64(to, _mm_packus_epi16(shorts, shorts));
}

INLINE floats get_f16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void put_f16(void *to, floats value) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

INLINE floats swap_lanes(floats x, int distance) {
    return _mm256_permutevar8x32_ps(x, (__m256i)(LANE_NUMBERS ^ distance));
}

/* Interleaves single lanes, then pairs, then halves. */
INLINE void transpose_square(const floats in[LANES], floats out[LANES]) {
    floats quads[LANES];
    UNROLLED
    for (int top = 0; top < LANES; top += 4) {
        floats low01 = _mm256_unpacklo_ps(in[top], in[top + 1]);
        floats high01 = _mm256_unpackhi_ps(in[top], in[top + 1]);
        floats low23 = _mm256_unpacklo_ps(in[top + 2], in[top + 3]);
        floats high23 = _mm256_unpackhi_ps(in[top + 2], in[top + 3]);
        quads[top] = _mm256_shuffle_ps(low01, low23, 0x44);
        quads[top + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        quads[top + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        quads[top + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    UNROLLED
    for (int row = 0; row < 4; row++) {
        out[row] = _mm256_permute2f128_ps(quads[row], quads[row + 4], 0x20);
        out[row + 4] = _mm256_permute2f128_ps(quads[row], quads[row + 4], 0x31);
    }
}
