// Each block makes one M x N tile of one slice of `left` transposed times `right`, from only their counted
// rows.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void counted_terms(View left, View right, View result, IndexView counts) {
    auto [i, j] = place_in_bands<M, N>(result);
    Index count = element(counts, 0, bid(1));
    bool is_bad = count < 0 || count > left.rows;
    Index rows = is_bad ? 0 : count;
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(rows), down<K, M>(row_range(left, 0, rows), i),
           down<K, N>(row_range(right, 0, rows), j),
           [&](Index, const auto &left_tile, const auto &right_tile) {
               sum = mma(transpose(left_tile), right_tile, sum);
           });
    store(result, i, j, sum + (is_bad ? nan_value : 0.0f));
}
TILE_EXPORT(counted_terms, 128, 128, 256);
