// The functions that CUDA Tile lacks, from those that it has.
#pragma once

#include <tilegym/tile/cutile/arithmetic.h>
#include <tilegym/tile/normal_cdf.h>

namespace tile {

template <class X> TILE_FN X trunc(X x) { return select(x < 0.0f, ceil(x), floor(x)); }

template <class X> TILE_FN X tanh_of_small(X x) { return tanh(x); }
template <class X> TILE_FN X quick_log2(X x) { return log2(x); }

// Adding 2^23 leaves no room for a fraction.
template <class X> TILE_FN X rint(X x) {
    X whole = select(abs(x) < 0x1p23f, abs(x) + 0x1p23f - 0x1p23f, abs(x));
    return bitcast<float>(bitcast<unsigned>(whole) | (bitcast<unsigned>(x) & 0x80000000u));
}

// The quotient makes up for the rounding of 1 + x.
template <class X> TILE_FN X log1p(X x) {
    X sum = 1.0f + x;
    return select((sum == 1.0f) | (x == inf), x, log(sum) * (x / (sum - 1.0f)));
}

// These two take a Taylor series near zero, where the subtraction would cancel.
template <class X> TILE_FN X expm1(X x) {
    X tail = 1 / 120.0f + x * (1 / 720.0f + x * (1 / 5040.0f + x * (1 / 40320.0f)));
    X series = x + x * x * (1 / 2.0f + x * (1 / 6.0f + x * (1 / 24.0f + x * tail)));
    return select(abs(x) < 0.5f, series, ct::exp(x) - 1.0f);
}
template <class X> TILE_FN X erf(X x) {
    X s = x * x;
    X tail =
        1 / 1320.0f - s * (1 / 9360.0f - s * (1 / 75600.0f - s * (1 / 685440.0f - s * (1 / 6894720.0f))));
    X series = x * 1.12837917f *
               (1.0f - s * (1 / 3.0f - s * (0.1f - s * (1 / 42.0f - s * (1 / 216.0f - s * tail)))));
    X far = 1.0f - 2.0f * normal_cdf(abs(x) * -1.41421356f);
    return select(s < 1.0f, series, select(x < 0.0f, -far, far));
}

} // namespace tile
