/* Vectors of LANES values, and what every instruction set does with them alike. */
#pragma once

#include <math.h>
#include <string.h>

#include "backends/cpu/routines.h"

/* Also how a loop is specialised: a constant argument of such a function folds away. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES))); /* also masks: a comparison gives 0 or -1 */
typedef uint32_t bits __attribute__((vector_size(4 * LANES)));

INLINE floats splat(float value) { return value - (floats){0}; } /* adding would lose the sign of -0 */

INLINE floats get(const void *from) {
    floats value;
    memcpy(&value, from, sizeof value);
    return value;
}
INLINE void put(void *to, floats value) { memcpy(to, &value, sizeof value); }

INLINE bits pick_bits(ints mask, bits yes, bits no) { return ((bits)mask & yes) | (~(bits)mask & no); }
INLINE floats pick(ints mask, floats yes, floats no) { return (floats)pick_bits(mask, (bits)yes, (bits)no); }

INLINE bits sign_of(floats x) { return (bits)x & 0x80000000u; }
INLINE floats magnitude_of(floats x) { return (floats)((bits)x & 0x7fffffffu); }
INLINE ints is_nan(floats x) { return (ints)magnitude_of(x) > 0x7f800000; }
INLINE floats power_of_two(ints exponent) { return (floats)(((bits)exponent + 127) << 23); }

/* Adding this rounds a float to an integer, and leaves that integer in the low bits of the sum. */
#define ROUNDER 0x1.8p23f
INLINE ints integer_of(floats whole) { return (ints)((bits)(whole + ROUNDER) - (bits)splat(ROUNDER)); }

/* A value under 2 that is scaled by less rounds to zero. That is decided by a mask, because a product that
 * underflows takes many times as long, and every masked score and padded column would have one. */
enum { LEAST_EXPONENT = -150 };

/* The second step overflows or goes subnormal just when the answer does. */
INLINE floats scaled_in_two_steps(floats x, floats exponent) {
    ints whole = integer_of(exponent), half = whole >> 1;
    return x * power_of_two(half) * pick(whole < LEAST_EXPONENT, splat(0), power_of_two(whole - half));
}
