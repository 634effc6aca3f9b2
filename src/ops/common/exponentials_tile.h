// The first pass of softmax and its kin.
#pragma once
#include <tilegym/tile/tile.h>

// Each row's sum of exp(x - shift). The shift is the row's maximum, or 0 if the row is all -inf.
template <int ROWS> struct Exponentials { tile::Tile<float, ROWS, 1> shift, total; };

// `x` is a sweep padded with -inf. The sum so far is rescaled whenever the maximum grows.
template <int ROWS> TILE_FN Exponentials<ROWS> sum_exponentials(const auto &x) {
    using namespace tile;
    auto top = full<ROWS, 1>(-inf), shift = zeros<ROWS, 1>(), total = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        auto new_top = max(top, row_max(part));
        shift = select(new_top == -inf, 0.0f, new_top); // -inf minus -inf would be NaN
        total = total * exp(top - shift) + row_sum(exp(part - shift));
        top = new_top;
    }
    return {shift, total};
}
