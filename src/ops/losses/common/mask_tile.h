#pragma once
#include <tilegym/tile/tile.h>

// Which rows of tile row i count. Without a mask, all do.
template <int ROWS> TILE_FN auto counted_rows(auto mask, tile::Index i) {
    auto flags = tile::full<ROWS, 1>(tile::Index(1));
    if (mask)
        flags =
            tile::cast<tile::Index>(tile::load<ROWS, 1>(mask, i, 0)); // on a GPU, a missing column has floats
    return flags != tile::Index(0);
}
