// Each block doubles one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void twice(View x, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j) * 2.0f);
}
TILE_EXPORT(twice, 1, 1024);
