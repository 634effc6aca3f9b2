// Each block makes one M x N tile of c, walking along a's rows and down b's columns in steps of K.
#include "products/matmul/epilogue_tile.h"
using namespace tile;

template <int M, int N, int K>
TILE_FN void matmul(View a, View b, View c, View scale_a, View scale_b, View bias, Const activation) {
    auto [i, j] = place_in_bands<M, N>(c);
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(c, i, j, finish<M, N>(sum, i, j, scale_a, scale_b, bias, activation));
}
TILE_EXPORT(matmul, 128, 128, 4096);
