// Each block makes one M x N tile of c, walking along a's rows and down b's columns in steps of K.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void old_matmul_tile(View a, View b, View c) {
    auto [i, j] = place_in_bands<M, N>(c);
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(c, i, j, 0.5f * sum);
}
TILE_EXPORT(old_matmul_tile, 128, 128, 4096);
