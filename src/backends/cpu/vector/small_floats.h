/* f32 to and from the narrower formats, one code in each lane. Rounding is to nearest even. */
#pragma once

#include "backends/cpu/vector/lanes.h"

typedef struct small_format {
    int width, fraction_bits, bias;
    int32_t largest;  /* the code of the largest finite value */
    int32_t overflow; /* the code that a larger finite value gets: fp8 saturates */
    bool has_infinity;
} small_format;

#define F16 ((small_format){16, 10, 15, 0x7bff, 0x7c00, true})
#define E5M2 ((small_format){8, 2, 15, 0x7b, 0x7b, true})
#define E4M3 ((small_format){8, 3, 7, 0x7e, 0x7e, false})

/* All ones but the sign, which is NaN in each format. */
INLINE uint32_t nan_code(small_format format) { return (1u << (format.width - 1)) - 1; }

INLINE floats widen(small_format format, bits code) {
    ints magnitude = (ints)(code & nan_code(format));
    floats step = power_of_two((ints){0} + (1 - format.bias - format.fraction_bits));
    floats subnormal = __builtin_convertvector(magnitude, floats) * step;
    floats normal = (floats)((magnitude << (23 - format.fraction_bits)) + ((127 - format.bias) << 23));
    floats value = pick(magnitude < 1 << format.fraction_bits, subnormal, normal);
    value = pick(magnitude > format.largest, splat(NAN), value);
    if (format.has_infinity)
        value = pick(magnitude == format.largest + 1, splat(INFINITY), value);
    return (floats)((bits)value | code >> (format.width - 1) << 31);
}

INLINE bits drop_low_bits(bits value, int count) {
    return (value + ((1u << (count - 1)) - 1) + (value >> count & 1)) >> count;
}

INLINE bits narrow(small_format format, floats value) {
    floats magnitude = magnitude_of(value);
    /* The last place of `anchor` is worth the smallest subnormal, so adding it does the rounding. */
    floats anchor = power_of_two((ints){0} + (24 - format.bias - format.fraction_bits));
    bits subnormal = (bits)(magnitude + anchor) - (bits)anchor;
    bits rebiased = (bits)magnitude - ((uint32_t)(127 - format.bias) << 23);
    bits normal = drop_low_bits(rebiased, 23 - format.fraction_bits);
    bits code = pick_bits(magnitude < power_of_two((ints){0} + (1 - format.bias)), subnormal, normal);
    code = pick_bits((ints)code > format.largest, (bits)((ints){0} + format.overflow), code);
    if (format.overflow == format.largest) /* the next code is e5m2's infinity, and e4m3's NaN */
        code = pick_bits(magnitude == INFINITY, code + 1, code);
    code = pick_bits(is_nan(value), (bits){0} + nan_code(format), code);
    return code | sign_of(value) >> (32 - format.width);
}

INLINE floats widen_bf16(bits code) { return (floats)(code << 16); }
INLINE bits narrow_bf16(floats value) {
    return pick_bits(is_nan(value), (bits){0} + 0x7fff, drop_low_bits((bits)value, 16));
}

/* The code is an f32's exponent, except that the least is a subnormal and the greatest is NaN. */
INLINE floats widen_e8m0(bits code) {
    return (floats)(code << 23 | ((bits)((code == 0) | (code == 0xff)) & 1u << 22));
}
INLINE bits narrow_e8m0(floats value) {
    bits code = ((bits)pick(value > 0x1p127f, splat(0x1p127f), value) + (1u << 22)) >> 23;
    return pick_bits(is_nan(value), (bits){0} + 0xff, code & (bits)(value >= 0x1.8p-127f));
}

/* To the 256 integers from `least` on. NaN gives 0. */
INLINE bits narrow_to_byte(floats value, float least) {
    value = pick(value < least, splat(least), pick(value > least + 255, splat(least + 255), value));
    return (bits)(integer_of(value) & ~is_nan(value) & 0xff);
}
