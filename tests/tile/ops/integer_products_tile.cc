// Products of 8-bit integers: exact ones, and ones into floats.
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void tile_integer_mma(View a, View b, IndexView c) {
    auto [i, j] = place<M, N>(c);
    auto sum = full<M, N>(1);
    staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(c, i, j, sum);
}
TILE_EXPORT(tile_integer_mma, 64, 64, 512);

template <int M, int N, int K> TILE_FN void tile_mixed_mma(View a, View b, View c) {
    multiply<M, N, K>(a, b, c, [](auto sum, auto) { return sum + 1.0f; });
}
TILE_EXPORT(tile_mixed_mma, 64, 64, 512);
