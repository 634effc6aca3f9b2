// Right, but no GPU has the shared memory to hold such a tile of f32.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void add_in_huge_tiles(View a, View b, View y) {
    auto held = hold<ROWS, COLS>(a, 0, bid());
    for (Index col = 0; col < COLS; ++col) {
        Index at = bid() * COLS + col;
        store(y, 0, at, column_of(held, col) + load<ROWS, 1>(b, 0, at));
    }
}
TILE_EXPORT(add_in_huge_tiles, 64, 1024);
