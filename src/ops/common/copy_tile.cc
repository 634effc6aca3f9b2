// Each block copies one tile. Loads and stores do the converting.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void copy(View x, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j));
}
TILE_EXPORT(copy, 1, 1024);
