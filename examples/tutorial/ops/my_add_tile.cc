// Each block adds one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void my_add(View a, View b, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto sum = load<ROWS, COLS>(a, i, j) + load<ROWS, COLS>(b, i, j);
    store(y, i, j, sum);
}
TILE_EXPORT(my_add, 1, 4);
