#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE> TILE_FN void tile_triangle(View x, View y) {
    store(y, 0, 0, invert_unit_lower(load<SIDE, SIDE>(x, 0, 0)));
}
TILE_EXPORT(tile_triangle, 32);
