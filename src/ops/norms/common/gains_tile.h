#pragma once
#include <tilegym/tile/tile.h>

// Tile j of a norm's weight. `is_shifted` comes from a Const.
template <int COLS> TILE_FN auto gains(auto weight, tile::Index j, bool is_shifted, float shift) {
    auto part = tile::load<1, COLS>(weight, 0, j);
    if (is_shifted)
        part = part + shift;
    return part;
}
