// Each block takes one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void old_elementwise_tile(View in, View out) {
    auto [i, j] = place<ROWS, COLS>(out);
    auto x = load<ROWS, COLS>(in, i, j);
    store(out, i, j, x / (1.0f + abs(x)));
}
TILE_EXPORT(old_elementwise_tile, 1, 1024);
