// Each block doubles one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void twice(View x, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j) * 2.0f);
}
TILE_EXPORT(twice, 1, 1024);

template <int ROWS, int COLS> TILE_FN void repack(View values, View unpacked, View pairs, View packed) {
    for (Index j = 0; j < tiles<COLS>(values.cols); ++j) {
        store(unpacked, bid(), j, load_unpacked<ROWS, COLS>(pairs, bid(), j));
        store_packed(packed, bid(), j, load<ROWS, COLS>(values, bid(), j));
    }
}
TILE_EXPORT(repack, 1, 256);
