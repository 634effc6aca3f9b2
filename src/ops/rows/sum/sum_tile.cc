// Each block takes ROWS whole rows, in one pass.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void sum_rows(View in, View out) {
    auto x = sweep<ROWS, COLS>(in);
    auto total = zeros<ROWS, COLS>();
    for (Index j = 0; j < x.tiles; ++j)
        total = total + x.at(j);
    store(out, bid(), 0, row_sum(total));
}
TILE_EXPORT(sum_rows, 8, 128);

// Each block fills one tile.
template <int ROWS, int COLS> TILE_FN void repeat_along_rows(View out, View column) {
    auto [i, j] = place<ROWS, COLS>(out);
    store(out, i, j, load<ROWS, 1>(column, i, 0) * full<1, COLS>(1.0f));
}
TILE_EXPORT(repeat_along_rows, 1, 1024);
