// Scans, and the primitives that cut, join and reshape tiles.
#pragma once

#include <tilegym/tile/host/debug.h>

namespace tile {
namespace host {

// The tile of cell(row, col), made in row-major order.
template <class T, int ROWS, int COLS, class F> TILE_FN void fill(Tile<T, ROWS, COLS> &out, F cell) {
    out.set_live(ROWS, COLS);
    for (int row = 0; row < ROWS; ++row)
        for (int col = 0; col < COLS; ++col)
            out.cells[row * COLS + col] = T(cell(row, col));
}

template <int ROWS, int COLS, int R, int C>
TILE_FN bool lies_within(Index i, Index j, const char *file, int line) {
    static_assert(ROWS <= R && COLS <= C, "a subtile cannot be larger than its tile");
    const bool within = i >= 0 && i < R / ROWS && j >= 0 && j < C / COLS;
    assert_that(within, "the subtile lies within its tile", file, line);
    return within;
}

} // namespace host

template <class T, int ROWS, int COLS, class F>
Tile<T, ROWS, COLS> row_scan(const Tile<T, ROWS, COLS> &tile, F combine) {
    Tile<T, ROWS, COLS> out;
    T so_far = {};
    host::fill(out, [&](int row, int col) {
        return so_far = col == 0 ? tile.at(row, col) : T(combine(so_far, tile.at(row, col)));
    });
    return out;
}
template <class T, int ROWS, int COLS, class F>
Tile<T, ROWS, COLS> col_scan(const Tile<T, ROWS, COLS> &tile, F combine) {
    Tile<T, ROWS, COLS> out;
    host::fill(out, [&](int row, int col) {
        return row == 0 ? tile.at(row, col)
                        : T(combine(T(out.cells[(row - 1) * COLS + col]), tile.at(row, col)));
    });
    return out;
}
template <class X> TILE_FN X row_cumsum(const X &tile) {
    return row_scan(tile, [](auto a, auto b) { return host::Add::of(a, b); });
}
template <class T, int ROWS, int COLS>
Tile<T, ROWS, COLS> row_cumsum_from_end(const Tile<T, ROWS, COLS> &tile) {
    Tile<T, ROWS, COLS> out;
    out.set_live(ROWS, COLS);
    for (int row = 0; row < ROWS; ++row) {
        T so_far = {};
        for (int col = COLS - 1; col >= 0; --col)
            out.cells[row * COLS + col] = so_far = T(host::Add::of(so_far, tile.at(row, col)));
    }
    return out;
}
template <class X> TILE_FN X col_cumsum(const X &tile) {
    return col_scan(tile, [](auto a, auto b) { return host::Add::of(a, b); });
}

template <int ROWS, int COLS, class T, int R, int C>
Tile<T, ROWS, COLS> subtile(const Tile<T, R, C> &tile, Index i, Index j, const char *file = __builtin_FILE(),
                            int line = __builtin_LINE()) {
    if (!host::lies_within<ROWS, COLS, R, C>(i, j, file, line))
        i = j = 0;
    if constexpr (ROWS == R && COLS == C)
        return tile;
    Tile<T, ROWS, COLS> out;
    host::fill(out, [&](int row, int col) { return tile.at(int(i) * ROWS + row, int(j) * COLS + col); });
    return out;
}

template <class T, int R, int C, int ROWS, int COLS>
Tile<T, R, C> with_subtile(const Tile<T, R, C> &tile, Index i, Index j, const Tile<T, ROWS, COLS> &piece,
                           const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
    if constexpr (ROWS == R && COLS == C)
        return host::lies_within<ROWS, COLS, R, C>(i, j, file, line) ? piece : tile;
    Tile<T, R, C> out;
    host::fill(out, [&](int row, int col) { return tile.at(row, col); });
    if (host::lies_within<ROWS, COLS, R, C>(i, j, file, line))
        for (int row = 0; row < ROWS; ++row)
            for (int col = 0; col < COLS; ++col)
                out.cells[(i * ROWS + row) * C + j * COLS + col] = piece.at(row, col);
    return out;
}

template <class T, int ROWS, int LEFT, int RIGHT>
Tile<T, ROWS, LEFT + RIGHT> join_cols(const Tile<T, ROWS, LEFT> &left, const Tile<T, ROWS, RIGHT> &right) {
    Tile<T, ROWS, LEFT + RIGHT> out;
    host::fill(out,
               [&](int row, int col) { return col < LEFT ? left.at(row, col) : right.at(row, col - LEFT); });
    return out;
}
template <class T, int UPPER, int LOWER, int COLS>
Tile<T, UPPER + LOWER, COLS> join_rows(const Tile<T, UPPER, COLS> &upper, const Tile<T, LOWER, COLS> &lower) {
    Tile<T, UPPER + LOWER, COLS> out;
    host::fill(
        out, [&](int row, int col) { return row < UPPER ? upper.at(row, col) : lower.at(row - UPPER, col); });
    return out;
}

template <int ROWS, int COLS, class T, int R, int C> Tile<T, ROWS, COLS> reshape(const Tile<T, R, C> &tile) {
    static_assert(ROWS * COLS == R * C, "reshape keeps the number of elements");
    Tile<T, ROWS, COLS> out;
    host::fill(out,
               [&](int row, int col) { return tile.at((row * COLS + col) / C, (row * COLS + col) % C); });
    return out;
}

template <int BINS, class F> auto row_histogram(Index steps, F bins_at) {
    using Bins = Shape<decltype(bins_at(steps))>;
    Tile<unsigned, Bins::ROWS, BINS> counts;
    host::fill(counts, [](int, int) { return 0; });
    for (Index j = 0; j < steps; ++j) {
        const auto bins = bins_at(j);
        for (int row = 0; row < Bins::ROWS; ++row)
            for (int col = 0; col < Bins::COLS; ++col)
                if (const auto bin = unsigned(bins.at(row, col)); bin < BINS)
                    ++counts.cells[row * BINS + int(bin)];
    }
    return counts;
}

// A GPU trusts the runs, so they are checked here.
template <int LENGTH, class V, class Rows, int ROWS, int COLS>
auto gather_runs(const V &view, const Rows &rows, const Tile<Index, ROWS, COLS> &cols,
                 typename V::Element padding = 0, const char *file = __builtin_FILE(),
                 int line = __builtin_LINE()) {
    static_assert((LENGTH & (LENGTH - 1)) == 0 && COLS % LENGTH == 0, TILE_RUNS_DIVIDE_A_ROW);
    static_assert(Shape<Rows>::COLS == 1, "gather_runs takes one row of the view for each row of the tile");
    cols.widen(COLS);
    Index strays = 0;
    for (int first = 0; first < cols.height() * COLS; first += LENGTH)
        for (int n = 0; n < LENGTH; ++n)
            strays |= cols.cells[first + n] ^ ((cols.cells[first] & -LENGTH) | n);
    assert_that(strays == 0, "each run counts up from a multiple of its length", file, line);
    return gather(view, rows, cols, padding);
}

namespace detail {

// Column c takes the element of column c ^ GAP.
template <int GAP, class T, int ROWS, int COLS>
Tile<T, ROWS, COLS> partners(const Tile<T, ROWS, COLS> &tile) {
    Tile<T, ROWS, COLS> out;
    host::fill(out, [&](int row, int col) { return tile.at(row, col ^ GAP); });
    return out;
}

} // namespace detail

template <class T, int ROWS, int COLS> TILE_FN T item(const Tile<T, ROWS, COLS> &tile) {
    static_assert(ROWS * COLS == 1,
                  "item takes a 1 x 1 tile: reduce this one, or take a subtile<1, 1> of it");
    return T(tile.cells[0]);
}

} // namespace tile
