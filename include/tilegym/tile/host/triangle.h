// The inverse of a triangular tile, by substitution.
#pragma once

#include <tilegym/tile/host/move.h>

namespace tile {

template <int N> Tile<float, N, N> invert_unit_lower(const Tile<float, N, N> &tile) {
    Tile<float, N, N> out;
    host::fill(out, [](int row, int col) { return row == col; });
    for (Index row = 1; row < N; ++row) {
        for (Index k = 0; k < row; ++k) {
            const float factor = tile.at(int(row), int(k));
            TILE_HOST_VECTOR_LOOP
            for (Index col = 0; col < N; ++col)
                out.cells[row * N + col] -= factor * out.cells[k * N + col];
        }
    }
    return out;
}

} // namespace tile
