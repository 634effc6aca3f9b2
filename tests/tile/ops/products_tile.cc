// The skeleton of attention: a held tile times a transposed staged one, that register tile times a second
// staged one, and reductions of both accumulators. The last quarter of the keys is left out, by row_range.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int S, int D>
TILE_FN void tile_products(View q, View k, View v, View out, View top_out, View total_out) {
    Index keys = k.rows - k.rows / 4;
    auto query = hold<M, D>(q, bid(), 0);
    auto sum = zeros<M, D>();
    auto top = zeros<M, 1>();
    staged(0, tiles<S>(keys), down<S, D>(row_range(k, 0, keys), 0), down<S, D>(row_range(v, 0, keys), 0),
           [&](Index, const auto &k_tile, const auto &v_tile) {
               auto scores = mma(query, transpose(k_tile), zeros<M, S>());
               top = max(top, row_max(scores));
               sum = mma(scores, v_tile, sum);
           });
    store(out, bid(), 0, values_of(as_staged(out, subtile<M, 32>(sum, 0, 0)))); // a round trip
    store(top_out, bid(), 0, top);
    store(total_out, bid(), 0, row_sum(sum));
}
TILE_EXPORT(tile_products, 64, 64, 64);
