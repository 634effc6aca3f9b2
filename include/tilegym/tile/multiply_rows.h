// A product of two streams, which may be gathered(). See tg_plan_multiply_rows.
#pragma once
#include <tilegym/tile/tile.h>
#if TILE_HOPPER
#include <tilegym/tile/loops/hopper/copied_product.h>
#endif

namespace tile {

// The sum, over so many steps (below 2^31), of a's tile of M rows times the transpose of b's tile of N rows.
template <int M, int N> TILE_FN Tile<float, M, N> multiply_rows(Index steps, auto a, auto b) {
#if TILE_HOPPER
    if constexpr (inner::copies_under_products<decltype(a), decltype(b)>())
        return inner::copied_product<M, N>(int(steps), a, b);
    else
#endif
    {
        auto sum = zeros<M, N>();
        staged(0, steps, a, b,
               [&](Index, const auto &left, const auto &right) { sum = mma(left, transpose(right), sum); });
        return sum;
    }
}

} // namespace tile
