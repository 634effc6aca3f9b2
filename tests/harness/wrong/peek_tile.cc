// Adds one tile, having looked at an element that is not there.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void peek(View a, View b, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(a, i, j) + load<ROWS, COLS>(b, i, j) + 0.0f * element(b, 0, b.cols));
}
TILE_EXPORT(peek, 1, 64);
