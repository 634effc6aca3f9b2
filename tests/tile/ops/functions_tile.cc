// The functions of floats, on tiles and on scalars, and += and its kind.
#include "named_tile.h"
#include <tilegym/tile/tile.h>
using namespace tile;

TILE_FN float on_scalars(float s) {
    float rounded = floor(s) + ceil(s) + trunc(s) + rint(s), bounded = min(max(s, -1.0f), abs(s) * 0.5f);
    Index whole = max(cast<Index>(rounded), 1) + min(Index(2), 3) + abs(Index(-4));
    whole += min(whole, Index(9)) * max(int(whole), 10); // CUDA has functions of its own for these types
    return select(isnan(s), 0.0f, fma(bounded, 2.0f, cast<float>(whole + (bitcast<int>(s) & 7))));
}

TILE_FN float functions_on_scalars(float s) {
    return exp(s) + exp2(s) + expm1(s) + log(s) + log2(s) + log1p(s) + pow(s, 1.5f) + sqrt(s) + rsqrt(s) +
           sin(s) + cos(s) + tanh(s) + erf(s) + normal_cdf(s);
}

template <int SIDE> TILE_FN void tile_functions(View in, View row_in, View out, Index which, float scalar) {
    auto [i, j] = place<SIDE, SIDE>(in);
    auto x = load<SIDE, SIDE>(in, i, j), y = x;
    auto row = load<1, SIDE>(row_in, 0, j);
    if (which == IS_sin)
        y = sin(x);
    if (which == IS_cos)
        y = cos(x);
    if (which == IS_erf)
        y = erf(x);
    if (which == IS_log1p)
        y = log1p(x);
    if (which == IS_expm1)
        y = expm1(x);
    if (which == IS_log2)
        y = log2(x);
    if (which == IS_quick_log2)
        y = quick_log2(abs(x) + 2.0f);
    if (which == IS_tanh_of_small)
        y = tanh_of_small(x * 0.25f); // some threads have only small elements
    if (which == IS_pow)
        y = pow(abs(x), row) + pow(x, 2.0f) + pow(2.0f, row);
    if (which == IS_scalar_functions)
        y = full<SIDE, SIDE>(functions_on_scalars(scalar));
    if (which == IS_floor)
        y = floor(x);
    if (which == IS_ceil)
        y = ceil(x);
    if (which == IS_trunc)
        y = trunc(x);
    if (which == IS_rint)
        y = rint(floor(x * 4.0f) * 0.25f); // a quarter are ties
    if (which == IS_fma)
        y = fma(x, row, fma(row, 3.0f, 1.0f));
    if (which == IS_isnan)
        y = cast<float>(isnan(x)) + cast<float>(~isnan(row));
    if (which == IS_bitcast)
        y = bitcast<float>(bitcast<unsigned>(x) ^ 0x80000001u);
    if (which == IS_assignments) {
        y += row;
        y /= 4;
        y -= 1.0f;
        y *= x;
    }
    if (which == IS_integer_assignments) {
        auto n = bitcast<int>(x);
        n >>= 9;
        n &= 0xfff;
        n |= 0x11;
        n ^= cast<int>(iota_cols<SIDE>() & 7);
        n <<= 2;
        n %= 1000;
        n += i - i + 1;
        y = cast<float>(n);
    }
    if (which == IS_scalars)
        y = full<SIDE, SIDE>(on_scalars(scalar));
    store(out, i, j, y);
}
TILE_EXPORT(tile_functions, 32);
