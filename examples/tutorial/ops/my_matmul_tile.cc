// Each block makes one M x N tile of c. It walks across a and down b, in steps of K.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void my_matmul(View a, View b, View c) {
    auto [i, j] = place_in_bands<M, N>(c);
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(c, i, j, sum);
}
TILE_EXPORT(my_matmul, 64, 64, 64);
