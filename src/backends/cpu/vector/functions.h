/* exp, log and their kin, to within three units in the last place, subnormals and infinities included. */
#pragma once

#include "backends/cpu/vector/transfer.h"

#define LOG2_E 1.44269504088896341f
#define LN2 0.693147180559945309f
/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f

/* x = exponent * ln 2 + rest, where |rest| is at most half of ln 2. */
typedef struct reduced {
    floats exponent, rest;
} reduced;

INLINE floats clamp(floats x, float low, float high) {
    return lesser_of(splat(high), greater_of(splat(low), x));
}

INLINE reduced reduce(floats x) {
    floats whole = multiply_add(x, splat(LOG2_E), splat(ROUNDER)) - ROUNDER;
    floats rest = multiply_add(whole, splat(-LN2_LOW), multiply_add(whole, splat(-LN2_HIGH), x));
    return (reduced){whole, rest};
}

/* exp(r) - 1 for a reduced r, by its Taylor series. The terms go in pairs, which shortens the chain. */
INLINE floats expm1_series(floats r) {
    floats square = r * r, sum = multiply_add(r, splat(1.0f / 5040), splat(1.0f / 720));
    sum = multiply_add(sum, square, multiply_add(r, splat(1.0f / 120), splat(1.0f / 24)));
    sum = multiply_add(sum, square, multiply_add(r, splat(1.0f / 6), splat(1.0f / 2)));
    return multiply_add(sum, square, r);
}

INLINE floats exp_of_reduced(reduced x) { return scaled(1 + expm1_series(x.rest), x.exponent); }

INLINE floats exp2_lanes(floats x) {
    x = clamp(x, -152, 129);
    floats whole = x + ROUNDER - ROUNDER;
    return exp_of_reduced((reduced){whole, (x - whole) * LN2});
}

/* t / (t + 2) for t = exp(2x) - 1, which does not cancel near zero. */
INLINE floats tanh_lanes(floats x) {
    reduced twice = reduce(2 * lesser_of(splat(10), magnitude_of(x)));
    floats scale = power_of_two(integer_of(twice.exponent));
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

/* A tail of the distribution is this times the bell curve: see <tilegym/tile/normal_cdf.h>. Past 12 it is
 * dropped, before it turns subnormal and slow. */
INLINE floats tail_over_bell(floats x) {
    floats distance = magnitude_of(x), t = 1 / multiply_add(distance, splat(0.345f), splat(1));
    floats sum = multiply_add(t, splat(0.0452502556f), splat(-0.194547355f));
    sum = multiply_add(multiply_add(sum, t, splat(0.240357444f)), t, splat(-0.0127265416f));
    sum = multiply_add(multiply_add(sum, t, splat(0.150586456f)), t, splat(0.133168548f));
    sum = multiply_add(sum, t, splat(0.137911126f));
    return pick(distance >= 12, splat(0), t * sum);
}

/* A function's chain of instructions is longer than a core can overlap with the next vector's. So the busiest
 * functions come in two halves, and each vector's first half runs a turn ahead. */
typedef struct halfway {
    floats x, factor;
    reduced power;
} halfway;

INLINE halfway begin(tg_host_function function, floats x) {
    if (function == TG_HOST_EXP)
        return (halfway){.power = reduce(clamp(x, -105, 89))};
    if (function == TG_HOST_NORMAL_CDF)
        return (halfway){x, tail_over_bell(x), reduce(greater_of(splat(-72), -0.5f * x * x))};
    return (halfway){.x = x};
}

INLINE floats conclude(tg_host_function function, halfway at) {
    switch (function) {
    case TG_HOST_EXP:
        return exp_of_reduced(at.power);
    case TG_HOST_EXP2:
        return exp2_lanes(at.x);
    case TG_HOST_LOG:
        return log_lanes(at.x);
    case TG_HOST_SQRT:
        return square_root(at.x);
    case TG_HOST_RSQRT:
        return rsqrt_lanes(at.x);
    case TG_HOST_NORMAL_CDF: {
        floats tail = at.factor * exp_of_reduced(at.power);
        return pick(at.x < 0, tail, 1 - tail);
    }
    default:
        return tanh_lanes(at.x);
    }
}

INLINE void apply_to_all(tg_host_function function, const float *from, float *to, int64_t count) {
    halfway current = begin(function, get_up_to(from, count));
    for (; count > LANES; count -= LANES, from += LANES, to += LANES) {
        halfway next = begin(function, get_up_to(from + LANES, count - LANES));
        put(to, conclude(function, current));
        current = next;
    }
    put_up_to(to, conclude(function, current), count);
}

static void apply_function(tg_host_function function, const float *from, float *to, int64_t count) {
    if (function == TG_HOST_EXP)
        apply_to_all(TG_HOST_EXP, from, to, count);
    else if (function == TG_HOST_NORMAL_CDF)
        apply_to_all(TG_HOST_NORMAL_CDF, from, to, count);
    else
        apply_to_all(function, from, to, count);
}
