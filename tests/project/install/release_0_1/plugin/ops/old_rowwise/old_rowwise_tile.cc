// Each block takes ROWS whole rows: one pass for the sum, one to write.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void old_rowwise_tile(View in, View out) {
    auto x = sweep<ROWS, COLS>(in); // padded with zeros, which leave the sum alone
    auto total = full<ROWS, 1>(1.0f);
    for (Index j = 0; j < x.tiles; ++j)
        total = total + row_sum(abs(x.at(j)));
    auto scale = 1.0f / total;
    for (Index j = 0; j < x.tiles; ++j)
        store(out, bid(), j, x.at(j) * scale);
}
TILE_EXPORT(old_rowwise_tile, 8, 128);
