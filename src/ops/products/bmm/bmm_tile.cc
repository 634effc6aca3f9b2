// Each block makes one M x N tile of one slice of c. A tile past the slice's count takes no steps.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void masked_bmm(View a, View b, View c, IndexView counts) {
    auto [i, j] = place_in_bands<M, N>(c);
    Index count = element(counts, 0, bid(1));
    bool is_bad = count < 0 || count > c.rows;
    Index rows = is_bad ? 0 : count;
    auto sum = zeros<M, N>();
    staged(0, i * M < rows ? tiles<K>(a.cols) : 0, across<M, K>(a, i), down<K, N>(b, j),
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(c, i, j, select(row_indices<M>(i) < rows, sum, is_bad ? nan_value : 0.0f));
}
TILE_EXPORT(masked_bmm, 64, 128, 256);
