/* exp, log and their kin, to within three units in the last place, subnormals and infinities included. */
#pragma once

#include "backends/cpu/vector/transfer.h"

#define LOG2_E 1.44269504088896341f
#define LN2 0.693147180559945309f
/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
/* Adding this rounds a float to an integer, and leaves that integer in the low bits of the sum. */
#define ROUNDER 0x1.8p23f

/* x = exponent * ln 2 + rest, where |rest| is at most half of ln 2. */
typedef struct reduced {
    ints exponent;
    floats rest;
} reduced;

INLINE floats clamp(floats x, float low, float high) {
    return lesser_of(splat(high), greater_of(splat(low), x));
}
INLINE ints integer_in(floats rounded) { return (ints)((bits)rounded - (bits)splat(ROUNDER)); }

INLINE reduced reduce(floats x) {
    floats rounded = multiply_add(x, splat(LOG2_E), splat(ROUNDER)), whole = rounded - ROUNDER;
    floats rest = multiply_add(whole, splat(-LN2_LOW), multiply_add(whole, splat(-LN2_HIGH), x));
    return (reduced){integer_in(rounded), rest};
}

/* exp(r) - 1 for a reduced r, by its Taylor series. The terms go in pairs, which shortens the chain. */
INLINE floats expm1_series(floats r) {
    floats square = r * r, sum = multiply_add(r, splat(1.0f / 5040), splat(1.0f / 720));
    sum = multiply_add(sum, square, multiply_add(r, splat(1.0f / 120), splat(1.0f / 24)));
    sum = multiply_add(sum, square, multiply_add(r, splat(1.0f / 6), splat(1.0f / 2)));
    return multiply_add(sum, square, r);
}

/* Scales in two steps, so that the last one overflows or goes subnormal just when the answer does. */
INLINE floats exp_of_reduced(reduced x) {
    ints half = x.exponent >> 1;
    floats scale = power_of_two(half);
    return multiply_add(expm1_series(x.rest), scale, scale) * power_of_two(x.exponent - half);
}

INLINE reduced reduce_for_exp(floats x) { return reduce(clamp(x, -105, 89)); }

INLINE floats exp2_lanes(floats x) {
    x = clamp(x, -152, 129);
    floats rounded = x + ROUNDER;
    return exp_of_reduced((reduced){integer_in(rounded), (x - (rounded - ROUNDER)) * LN2});
}

/* t / (t + 2) for t = exp(2x) - 1, which does not cancel near zero. */
INLINE floats tanh_lanes(floats x) {
    reduced twice = reduce(2 * lesser_of(splat(10), magnitude_of(x)));
    floats scale = power_of_two(twice.exponent);
    floats t = multiply_add(expm1_series(twice.rest), scale, scale - 1);
    return (floats)((bits)(t / (t + 2)) | sign_of(x));
}

/* x = 2^exponent * (1 + f) with 1 + f within a factor of sqrt(2) of 1, and log(1 + f) = 2 atanh(f / (2 +
 * f)). */
INLINE floats log_lanes(floats x) {
    ints subnormal = x < 0x1p-126f;
    bits normal = (bits)pick(subnormal, x * 0x1p23f, x);
    ints shift = (ints)(normal - (bits)splat(0.70710678f)) >> 23;
    floats f = (floats)(normal - ((bits)shift << 23)) - 1;
    floats exponent = __builtin_convertvector(shift - (subnormal & 23), floats);

    floats s = f / (2 + f), square = s * s, sum = multiply_add(square, splat(2.0f / 9), splat(2.0f / 7));
    sum = multiply_add(multiply_add(sum, square, splat(2.0f / 5)), square, splat(2.0f / 3));
    floats near_one = multiply_add(s, multiply_add(sum, square, -f), f); /* since 2s = f - sf */
    floats result = multiply_add(exponent, splat(LN2_HIGH), multiply_add(exponent, splat(LN2_LOW), near_one));

    result = pick(x < INFINITY, result, x);
    return pick(x > 0, result, pick(x == 0, splat(-INFINITY), splat(NAN)));
}

INLINE floats rsqrt_lanes(floats x) { return 1 / square_root(x); }

/* By Abramowitz and Stegun's formula 7.1.26. Past 12 the tail is dropped, before it turns subnormal and
 * slow. */
INLINE floats normal_cdf_lanes(floats x) {
    floats distance = lesser_of(splat(12), magnitude_of(x));
    floats t = 1 / multiply_add(distance, splat(0.23164189f), splat(1));
    floats sum = multiply_add(t, splat(0.530702715f), splat(-0.726576014f));
    sum = multiply_add(multiply_add(sum, t, splat(0.710706871f)), t, splat(-0.142248368f));
    sum = multiply_add(sum, t, splat(0.127414796f));
    reduced bell = reduce(-0.5f * distance * distance);
    floats scale = t * sum * power_of_two(bell.exponent);
    floats tail = pick(distance == 12, splat(0), multiply_add(expm1_series(bell.rest), scale, scale));
    return pick(x < 0, tail, 1 - tail);
}

INLINE floats function_of(tg_host_function function, floats x) {
    switch (function) {
    case TG_HOST_EXP:
        return exp_of_reduced(reduce_for_exp(x));
    case TG_HOST_EXP2:
        return exp2_lanes(x);
    case TG_HOST_LOG:
        return log_lanes(x);
    case TG_HOST_SQRT:
        return square_root(x);
    case TG_HOST_RSQRT:
        return rsqrt_lanes(x);
    case TG_HOST_NORMAL_CDF:
        return normal_cdf_lanes(x);
    default:
        return tanh_lanes(x);
    }
}

/* Most kernels spend their time here. Each vector is reduced a turn ahead, since one whole chain of
 * instructions is longer than a core can overlap with the next. Returns how many it has done. */
static int64_t exp_of_most(const float *from, float *to, int64_t count) {
    if (count < LANES)
        return 0;
    reduced next = reduce_for_exp(get(from));
    int64_t done = 0;
    for (; done + LANES <= count - LANES; done += LANES) {
        reduced current = next;
        next = reduce_for_exp(get(from + done + LANES));
        put(to + done, exp_of_reduced(current));
    }
    return done;
}

static void apply_function(tg_host_function function, const float *from, float *to, int64_t count) {
    int64_t done = function == TG_HOST_EXP ? exp_of_most(from, to, count) : 0;
    for (; done < count; done += LANES)
        put_up_to(to + done, function_of(function, get_up_to(from + done, count - done)), count - done);
}
