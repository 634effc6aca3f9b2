// Each block takes ROWS whole rows, in one pass.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void cumsum(View in, View out) {
    auto x = sweep<ROWS, COLS>(in);
    auto earlier = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        store(out, bid(), j, row_cumsum(part) + earlier);
        if (j + 1 < x.tiles)
            earlier += row_sum(part);
    }
}
TILE_EXPORT(cumsum, 8, 128);
