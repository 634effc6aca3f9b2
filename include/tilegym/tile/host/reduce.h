// Operations that move values between a tile's rows and columns.
#pragma once

#include <tilegym/tile/host/arithmetic.h>

namespace tile {
namespace host {

template <class Op, class T, int ROWS, int COLS>
Tile<T, ROWS, 1> fold_rows([[maybe_unused]] tg_host_fold fold, const Tile<T, ROWS, COLS> &tile) {
    Tile<T, ROWS, 1> out;
    if constexpr (same<T, float>) {
        tg_host_fold_rows(block, fold, &tile.layout, &out.layout);
    } else {
        tile.widen(COLS);
        out.set_live(tile.height(), 1);
        for (int row = 0; row < tile.height(); ++row) {
            const Cell<T> *cells = tile.row(row);
            Cell<T> total = cells[0];
            for (int col = 1; col < COLS; ++col)
                total = Op::of(total, cells[col]);
            out.cells[row] = T(total);
        }
    }
    return out;
}

template <class Op> struct FoldCols {
    template <class T, int ROWS, int COLS>
    static TILE_FN void run(Tile<T, 1, COLS> &out, const Tile<T, ROWS, COLS> &tile) {
        using Cells = Row<T, COLS>;
        constexpr int STEP = Tile<T, 1, COLS>::STEP;
        const int width = tile.width();
        out.set_live(1, width);
        map_row<Identity, STEP>(width, out.cells, Cells(tile.row(0)));
        for (int row = 1; row < ROWS; ++row)
            map_row<Op, STEP>(width, out.cells, Cells(out.cells), Cells(tile.row(row)));
    }
};

template <class Op, class T, int ROWS, int COLS> Tile<T, 1, COLS> fold_cols(const Tile<T, ROWS, COLS> &tile) {
    Tile<T, 1, COLS> out;
    run_loop<FoldCols<Op>, COLS>(out, tile);
    return out;
}

} // namespace host

template <class X> TILE_FN auto row_sum(const X &x) { return host::fold_rows<host::Add>(TG_HOST_SUM, x); }
template <class X> TILE_FN auto row_max(const X &x) { return host::fold_rows<host::Max>(TG_HOST_MAX, x); }
template <class X> TILE_FN auto row_min(const X &x) { return host::fold_rows<host::Min>(TG_HOST_MIN, x); }
template <class X> TILE_FN auto col_sum(const X &x) { return host::fold_cols<host::Add>(x); }
template <class X> TILE_FN auto col_max(const X &x) { return host::fold_cols<host::Max>(x); }
template <class X> TILE_FN auto col_min(const X &x) { return host::fold_cols<host::Min>(x); }

template <int ROWS, int COLS> bool any(const Tile<bool, ROWS, COLS> &mask) {
    return col_max(row_max(cast<int>(mask))).cells[0] != 0;
}

template <class T, int ROWS, int COLS> Tile<T, COLS, ROWS> transpose(const Tile<T, ROWS, COLS> &tile) {
    Tile<T, COLS, ROWS> out;
    if constexpr (host::same<T, float>) {
        tg_host_transpose(host::block, &tile.layout, &out.layout);
    } else {
        tile.widen(COLS);
        out.set_live(COLS, ROWS);
        for (int row = 0; row < ROWS; ++row)
            for (int col = 0; col < COLS; ++col)
                out.cells[col * ROWS + row] = tile.row(row)[col];
    }
    return out;
}

} // namespace tile
