// Scans, and the primitives that cut, join and reshape tiles.
#pragma once

#include <tilegym/tile/cutile/arithmetic.h>

namespace tile {

template <int ROWS, int COLS> TILE_FN auto reshape(auto tile) {
    return ct::reshape(tile, ct::tile_shape_t<decltype(zeros<ROWS, COLS>())>{});
}

template <int ROWS, int COLS> TILE_FN auto subtile(auto tile, Index i, Index j) {
    return ct::extract(tile, ct::tile_shape_t<decltype(zeros<ROWS, COLS>())>{}, int(i), int(j));
}

template <class X, class Piece> TILE_FN X with_subtile(X tile, Index i, Index j, Piece piece) {
    constexpr int R = Shape<X>::ROWS, C = Shape<X>::COLS, ROWS = Shape<Piece>::ROWS,
                  COLS = Shape<Piece>::COLS;
    auto copies = ct::broadcast(ct::reshape(piece, ct::shape<1, ROWS, 1, COLS>{}),
                                ct::shape<R / ROWS, ROWS, C / COLS, COLS>{});
    return select((iota_rows<R>() / ROWS == i) & (iota_cols<C>() / COLS == j), reshape<R, C>(copies), tile);
}

template <class A, class B> TILE_FN auto join_rows(A upper, B lower) {
    static_assert(same<A, B>, TILE_LACKS "join of tiles that differ in size");
    return ct::cat<0>(upper, lower);
}
template <class A, class B> TILE_FN auto join_cols(A left, B right) {
    static_assert(same<A, B>, TILE_LACKS "join of tiles that differ in size");
    return ct::cat<1>(left, right);
}

template <class X> TILE_FN auto item(X tile) { return ElementOf<X>(ct::reshape(tile, ct::shape<>{})); }

namespace detail {

// The left (0) or right (1) half of every run of 2 * HALF columns, a run to a row.
template <int HALF, class X> TILE_FN auto halves(X tile, int which) {
    constexpr int RUNS = Shape<X>::ROWS * Shape<X>::COLS / (2 * HALF);
    return subtile<RUNS, HALF>(reshape<RUNS, 2 * HALF>(tile), 0, which);
}

// Column c takes the element of column c ^ GAP.
template <int GAP, class X> TILE_FN X partners(X tile) {
    return reshape<Shape<X>::ROWS, Shape<X>::COLS>(join_cols(halves<GAP>(tile, 1), halves<GAP>(tile, 0)));
}

} // namespace detail

// Runs of HALF columns are scanned already. The end of each left one carries into its right neighbour.
template <int HALF = 1, class X> TILE_FN X row_scan(X tile, auto combine) {
    if constexpr (HALF >= Shape<X>::COLS) {
        return tile;
    } else {
        auto left = detail::halves<HALF>(tile, 0);
        using Half = decltype(left);
        Half carry = ct::broadcast<ct::tile_shape_t<Half>>(subtile<Shape<Half>::ROWS, 1>(left, 0, HALF - 1));
        Half right = cast<ElementOf<X>>(combine(carry, detail::halves<HALF>(tile, 1)));
        return row_scan<2 * HALF>(reshape<Shape<X>::ROWS, Shape<X>::COLS>(join_cols(left, right)), combine);
    }
}
TILE_FN auto col_scan(auto tile, auto combine) { return transpose(row_scan(transpose(tile), combine)); }

TILE_FN auto row_cumsum(auto tile) { return ct::partial_sum<1>(tile); }
TILE_FN auto row_cumsum_from_end(auto tile) { return ct::partial_sum<1, ct::scan_direction::backward>(tile); }
TILE_FN auto col_cumsum(auto tile) { return ct::partial_sum<0>(tile); }

// CUDA Tile has no shared memory to count in, so each bin takes a sum.
template <int BINS, class F> TILE_FN auto row_histogram(Index steps, F bins_at) {
    auto counts = full<Shape<decltype(bins_at(steps))>::ROWS, BINS>(0u);
    for (Index j = 0; j < steps; ++j) {
        auto bins = cast<unsigned>(bins_at(j));
        for (unsigned bin = 0; bin < BINS; ++bin)
            counts =
                counts + select(iota_cols<BINS>() == Index(bin), row_sum(cast<unsigned>(bins == bin)), 0u);
    }
    return counts;
}

} // namespace tile
