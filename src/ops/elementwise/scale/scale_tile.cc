// Each block multiplies one tile by the factor that all share.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void scale_alike(View x, View y, View factor) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j) * element(factor, 0, 0));
}
TILE_EXPORT(scale_alike, 1, 1024);
