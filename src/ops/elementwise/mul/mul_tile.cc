// Each block multiplies one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void mul(View a, View b, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(a, i, j) * load<ROWS, COLS>(b, i, j));
}
TILE_EXPORT(mul, 1, 1024);
