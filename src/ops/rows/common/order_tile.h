// Integers that lie in the order of floats, with NaN above all and -0 equal to 0. All are above LAST_KEY, and
// so are their negatives. The key of a 16-bit float ends in at least 13 zero bits.
#pragma once
#include <tilegym/tile/tile.h>

constexpr int LAST_KEY = -0x7fffffff - 1, NAN_KEY = 0x7fc00000;

TILE_FN auto order_keys(const auto &x) {
    using namespace tile;
    auto size = bitcast<int>(abs(x));
    return select(isnan(x), NAN_KEY, select(bitcast<int>(x) < 0, 0 - size, size));
}

TILE_FN auto values_of_keys(const auto &keys) {
    using namespace tile;
    return bitcast<float>(abs(keys) | (keys & LAST_KEY));
}

// A row's k greatest keys are those above `level`, and the first `ties` that equal it.
template <class Level, class Count> struct Cut {
    Level level;
    Count ties;
};

// Finds the level's digits of BITS bits from the top, until exactly k keys reach it or only `spare_bits` are
// left, which are zeros in every key. keys_at(j) gives tile j of `steps`. An open row has at least k keys,
// and fewer than 2^32. Any other gets LAST_KEY.
template <int BITS>
TILE_FN auto cut_of_top(tile::Index steps, auto keys_at, const auto &k, auto is_open, int spare_bits) {
    using namespace tile;
    constexpr unsigned LAST_BIN = (1 << BITS) - 1;
    auto level = full<Shape<decltype(is_open)>::ROWS, 1>(LAST_KEY);
    auto wanted = cast<unsigned>(k);
    for (int shift = 32 - BITS; shift + BITS > spare_bits && any(is_open); shift -= BITS) {
        auto greatest = cast<unsigned>(level >> shift) + LAST_BIN;
        auto bins_at = [=](Index j) { return greatest - cast<unsigned>(keys_at(j) >> shift); };
        auto reached = row_cumsum(row_histogram<LAST_BIN + 1>(steps, bins_at));
        auto falls_short = reached < wanted;
        auto both = row_sum(cast<unsigned>(falls_short) + (cast<unsigned>(reached == wanted) << 16u));
        auto digit = LAST_BIN - (both & 0xffffu);
        level = select(is_open, level ^ cast<int>(digit << unsigned(shift)), level);
        wanted = select(is_open, wanted - row_max(select(falls_short, reached, 0u)), wanted);
        is_open = is_open & (both <= 0xffffu);
    }
    return Cut<decltype(level), decltype(wanted)>{level, wanted};
}
