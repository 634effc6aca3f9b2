// Where a tile lies that multiply() or attend() hands to a function of the author's, and what lies with it in
// other views. The tile may be any part of the whole, even a transposed one, so that function works element
// by element, and takes its other operands from here.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {

// ROWS rows from `top` on, and the j-th COLS columns.
template <int ROWS, int COLS> struct Patch { Index top, j; };

namespace inner {

TILE_FN auto rows_from(auto view, Index top) {
    Index first = top < view.rows ? top : view.rows;
    return row_range(view, first, view.rows - first);
}

} // namespace inner

// The elements at the same positions in a view; those of its first row; and those of its first column.
template <int ROWS, int COLS> TILE_FN auto load(auto view, Patch<ROWS, COLS> at) {
#ifdef TILE_TARGET_CUDA
    if constexpr (LoadsByTrading<decltype(view), ROWS, COLS>)
        return load_fragments<ROWS, COLS>(inner::rows_from(view, at.top), 0, at.j);
    else
#endif
        return load<ROWS, COLS>(inner::rows_from(view, at.top), 0, at.j);
}
template <int ROWS, int COLS> TILE_FN auto load_row(auto view, Patch<ROWS, COLS> at) {
    return load<1, COLS>(view, 0, at.j);
}
template <int ROWS, int COLS> TILE_FN auto load_column(auto view, Patch<ROWS, COLS> at) {
    return load<ROWS, 1>(inner::rows_from(view, at.top), 0, 0);
}

template <int ROWS, int COLS> TILE_FN auto row_indices(Patch<ROWS, COLS> at) {
    return iota_rows<ROWS>() + at.top;
}
template <int ROWS, int COLS> TILE_FN auto col_indices(Patch<ROWS, COLS> at) {
    return col_indices<COLS>(at.j);
}

// Each element's column less its row, as floats: exact up to 2^24, and cheaper than from the indices.
template <int ROWS, int COLS> TILE_FN Tile<float, ROWS, COLS> distances(Patch<ROWS, COLS> at) {
    auto corner = float(at.j * COLS - at.top);
#ifdef TILE_TARGET_CUDA // a thread's elements share their diagonals
    corner += float(first_col<COLS>() - first_row<ROWS>());
    Tile<float, ROWS, COLS> result;
    for_held<ROWS, COLS>(
        [&](int r, int c) { result.held[r][c] = corner + float(col_step(c) - row_step(r)); });
    return result;
#else
    return (cast<float>(iota_cols<COLS>()) + corner) - cast<float>(iota_rows<ROWS>());
#endif
}

} // namespace tile
