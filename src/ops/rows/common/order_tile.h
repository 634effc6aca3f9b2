// Integers that lie in the order of floats, with NaN above all and -0 equal to 0. All are above LAST_KEY, and
// so are their negatives.
#pragma once
#include <tilegym/tile/tile.h>

constexpr int LAST_KEY = -0x7fffffff - 1;

TILE_FN auto order_keys(const auto &x) {
    using namespace tile;
    auto size = bitcast<int>(abs(x));
    return select(isnan(x), 0x7fffffff, select(bitcast<int>(x) < 0, 0 - size, size));
}
