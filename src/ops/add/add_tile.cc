// Each block adds one tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void add(View a, View b, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(a, i, j) + load<ROWS, COLS>(b, i, j));
}
TILE_EXPORT(add, 1, 1024);

// The same by element positions, for operands whose rows are not contiguous.
template <int ROWS, int COLS> TILE_FN void add_gathered(View a, View b, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto rows = row_indices<ROWS>(i);
    auto cols = col_indices<COLS>(j);
    scatter(y, rows, cols, gather(a, rows, cols) + gather(b, rows, cols));
}
TILE_EXPORT(add_gathered, 8, 64);
