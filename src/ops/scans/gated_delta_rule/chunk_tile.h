// What the forward and backward passes both work out for a chunk of C tokens.
#pragma once
#include <tilegym/tile/scan.h>

namespace delta_rule {
using namespace tile;

// The running sums of a chunk's gates, down a column and across a row. After strong gates a sum is too large
// for a float to show the weak ones that follow. So each has a coarse part, which is exact, and a fine one.
template <int C> struct GateSums {
    Tile<float, C, 1> coarse_down, fine_down;
    Tile<float, 1, C> coarse_across, fine_across;
};

template <int C> TILE_FN GateSums<C> sums_of(const Tile<float, C, 1> &gates) {
    constexpr float LEAVES_NOTHING = -256.0f; // its exp is zero, and unlike -inf it can be subtracted again
    auto finite = select(gates < LEAVES_NOTHING, LEAVES_NOTHING, gates);
    auto coarse = rint(finite * 256.0f) * (1.0f / 256);
    auto coarse_down = col_cumsum(coarse), fine_down = col_cumsum(finite - coarse);
    return {coarse_down, fine_down, transpose(coarse_down), transpose(fine_down)};
}

// How much of the chunk's first state is left at each token.
template <int C> TILE_FN auto fades_down(const GateSums<C> &sums) {
    return exp(sums.coarse_down + sums.fine_down);
}
template <int C> TILE_FN auto fades_across(const GateSums<C> &sums) {
    return exp(sums.coarse_across + sums.fine_across);
}

// How much of what token j adds is left at token i. Above the diagonal it may be infinite.
template <int C> TILE_FN auto fades_between(const GateSums<C> &sums) {
    return exp((sums.coarse_down - sums.coarse_across) + (sums.fine_down - sums.fine_across));
}

// The same at the chunk's end, as a column.
template <int C> TILE_FN auto fades_to_end(const GateSums<C> &sums) {
    return exp((subtile<1, 1>(sums.coarse_across, 0, C - 1) - sums.coarse_down) +
               (subtile<1, 1>(sums.fine_across, 0, C - 1) - sums.fine_down));
}

// Whether token j, the column, is token i or before it; and whether it is before it.
template <int C> TILE_FN auto is_seen() { return cast<int>(iota_cols<C>()) <= cast<int>(iota_rows<C>()); }
template <int C> TILE_FN auto is_earlier() { return cast<int>(iota_cols<C>()) < cast<int>(iota_rows<C>()); }

// Where keys are alike, products with the inverse of a chunk's system cancel nearly all their terms. So the
// inverse comes in two rounded parts, and `dots` is cut in two as well.
template <int C>
TILE_FN auto times_inverse(const auto &k, const Tile<float, C, C> &dots, const auto &high, const auto &low) {
    return mma(dots, high, mma(dots, low, mma(dots - round_to(k, dots), high, zeros<C, C>())));
}

} // namespace delta_rule
