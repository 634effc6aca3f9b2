// The first pass of softmax and its kin.
#pragma once
#include <tilegym/tile/loops/row_parts.h>

// x times a scale, rounded. A compiler may fuse a plain product into the subtraction of the shift. The
// greatest value would then differ from the shift by its rounding error, which exp() magnifies.
TILE_FN auto scaled(const auto &x, float scale) { return tile::fma(x, scale, 0.0f); }

// Each row's sum of exp(x - shift). The shift is the row's maximum, or 0 if the row is all -inf.
template <int ROWS> struct Exponentials { tile::Tile<float, ROWS, 1> shift, total; };

// The same so far, for a pass that has other work too.
template <int ROWS> struct RunningExponentials { tile::Tile<float, ROWS, 1> top, shift, total; };

template <int ROWS> TILE_FN RunningExponentials<ROWS> no_exponentials() {
    using namespace tile;
    return {full<ROWS, 1>(-inf), zeros<ROWS, 1>(), zeros<ROWS, 1>()};
}

// `part` is padded with -inf. The sum so far is rescaled whenever the maximum grows.
TILE_FN void add_exponentials(auto &sums, const auto &part) {
    using namespace tile;
    auto new_top = max(sums.top, row_max(part));
    sums.shift = select(new_top == -inf, 0.0f, new_top); // -inf minus -inf would be NaN
    sums.total = sums.total * exp(sums.top - sums.shift) + row_sum(exp(part - sums.shift));
    sums.top = new_top;
}

// The same with no barrier: the sums are row parts, each with a maximum of its own, until they are joined.
TILE_FN void add_exponential_parts(auto &parts, const auto &x) {
    using namespace tile;
    auto new_top = max(parts.top, part_max(x));
    parts.shift = select(new_top == -inf, 0.0f, new_top);
    parts.total = parts.total * exp(parts.top - parts.shift) + part_sum(exp(x - parts.shift));
    parts.top = new_top;
}
template <int ROWS> TILE_FN Exponentials<ROWS> joined_exponentials(const RunningExponentials<ROWS> &parts) {
    using namespace tile;
    auto top = parts.top;
    join_maxima(top);
    auto shift = select(top == -inf, 0.0f, top), total = parts.total * exp(parts.top - shift);
    join_sums(total);
    return {shift, total};
}

// `x` is a sweep padded with -inf.
template <int ROWS> TILE_FN Exponentials<ROWS> sum_exponentials(const auto &x) {
    auto sums = no_exponentials<ROWS>();
    for (tile::Index j = 0; j < x.tiles; ++j)
        add_exponentials(sums, x.at(j));
    return {sums.shift, sums.total};
}
