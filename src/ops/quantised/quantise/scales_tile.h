// From a group's values to its scale.
#pragma once
#include "quantised/quantise/scale_kinds_tile.h"
#include <tilegym/tile/tile.h>

namespace quantising {
using namespace tile;

// Rounded as IEEE's division is, which decides the many ties between two codes.
TILE_FN auto divided(auto x, auto by) {
    auto rough = 1.0f / by;
    auto inverse = fma(fma(rough, -by, 1.0f), rough, rough);
    auto guess = x * inverse;
    return fma(-fma(guess, by, -x), inverse, guess);
}

// As integers, NaN is above all. A product drops the sign, since the units for bits are the busier ones.
TILE_FN auto greatest_bits(auto x) { return bitcast<int>(row_max(bitcast<unsigned>(x) * 2u) / 2u); }

// Stores the scale, and gives what to divide the values by.
TILE_FN auto store_scale(auto scales, Index i, Index j, auto bits, float most, int kind, auto whole_scale) {
    auto exact = max(divided(bitcast<float>(bits), full<1, 1>(most)), 0x1p-126f);
    if (kind == TGI_POWER_OF_TWO)
        exact = bitcast<float>((bitcast<int>(exact) + 0x7fffff) & 0x7f800000);
    float outer = whole_scale ? element(whole_scale, 0, 0) : 1.0f;
    if (whole_scale)
        exact = divided(exact, full<1, 1>(outer));
    auto scale = round_to(scales, kind == TGI_E4M3_SCALE ? select(exact < 0x1p-9f, 0x1p-9f, exact) : exact);
    scale = select((bits < 0x7f800000) & (outer > 0 && outer < inf), scale, nan_value);
    store(scales, i, j, scale);
    return scale * outer;
}

} // namespace quantising
