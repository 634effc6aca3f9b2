// A product whose second factor lies in pages, each of K columns.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void tile_picked(View a, View pages, View c, IndexView table) {
    auto [i, j] = place<M, N>(c);
    auto page_at = [=, j = j](Index k) { return Pick{element(table, 0, k), j, 0}; };
    auto sum = zeros<M, N>();
    staged(0, table.cols, across<M, K>(a, i), picked<N, K>(pages, page_at),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, transpose(b_tile), sum); });
    store(c, i, j, sum);
}
TILE_EXPORT(tile_picked, 64, 64, 64);
