// Each block takes ROWS whole rows, in one pass.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void cumsum(View in, View out, Const from_end) {
    auto x = sweep<ROWS, COLS>(in);
    auto earlier = zeros<ROWS, 1>();
    for (Index step = 0; step < x.tiles; ++step) {
        Index j = from_end ? x.tiles - 1 - step : step;
        auto part = x.at(j);
        TILE_IF (from_end != 0)
            store(out, bid(), j, row_cumsum_from_end(part) + earlier);
        else
            store(out, bid(), j, row_cumsum(part) + earlier);
        if (step + 1 < x.tiles)
            earlier += row_sum(part);
    }
}
TILE_EXPORT(cumsum, 8, 128);
