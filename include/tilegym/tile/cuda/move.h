// Primitives that move a tile's elements to other places, and so perhaps to other threads.
#pragma once
#include <tilegym/tile/cuda/exchange.h>

namespace tile {

// Through a buffer of CELLS elements: element (row, col) of the tile goes to cell to(row, col), unless that
// is negative, and element (row, col) of the result comes from cell from(row, col). Large ones take several
// turns.
template <int ROWS, int COLS, int CELLS, int MOST_BYTES = MOST_EXCHANGE_BYTES, class T, int R, int C,
          class To, class From>
TILE_FN Tile<T, ROWS, COLS> through_shared(const Tile<T, R, C> &tile, To to, From from) {
    constexpr int ROOM = smaller(CELLS, MOST_BYTES / sizeof(T));
    Tile<T, ROWS, COLS> result = {};
    if (is_producer())
        return result;
    T *cells = buffer_for<T, ROOM>();
    auto is_here = [](int cell) { return ROOM == CELLS || unsigned(cell) < ROOM; };
#pragma unroll 1
    for (int first = 0; first < CELLS; first += ROOM) {
        begin_exchange();
        for_held<R, C>([&](int r, int c) {
            int cell = to(first_row<R>() + row_step(r), first_col<C>() + col_step(c)) - first;
            if (!owns<R, C>(r, c) || cell < 0 || !is_here(cell))
                return;
            if constexpr (ROW_CLUSTER > 1) {
                for (int rank = 0; rank < ROW_CLUSTER; ++rank)
                    store_to_peer(cells + cell, rank, tile.held[r][c]);
            } else {
                cells[cell] = tile.held[r][c];
            }
        });
        publish_exchange();
        for_held<ROWS, COLS>([&](int r, int c) {
            int cell = from(first_row<ROWS>() + row_step(r), first_col<COLS>() + col_step(c)) - first;
            if (has_row<ROWS>(r) && has_col<COLS>(c) && is_here(cell))
                result.held[r][c] = cells[cell];
        });
        end_exchange();
    }
    return result;
}

template <int MOST_BYTES = MOST_EXCHANGE_BYTES, class T, int ROWS, int COLS>
TILE_FN Tile<T, COLS, ROWS> transpose(const Tile<T, ROWS, COLS> &tile) {
    constexpr int PITCH = COLS | 1; // an odd one spreads a column over the banks
    return through_shared<COLS, ROWS, ROWS * PITCH, MOST_BYTES>(
        tile, [](int row, int col) { return row * PITCH + col; },
        [](int row, int col) { return col * PITCH + row; });
}

} // namespace tile
