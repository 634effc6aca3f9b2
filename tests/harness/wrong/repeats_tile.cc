#include <tilegym/tile/tile.h>
using namespace tile;

// Each block adds one row of x to y.
template <int COLS> TILE_FN void add_row(View x, View y) {
    for (Index j = 0; j < tiles<COLS>(x.cols); ++j)
        atomic_add(y, 0, j, load<1, COLS>(x, bid(), j));
}
TILE_EXPORT(add_row, 64);
