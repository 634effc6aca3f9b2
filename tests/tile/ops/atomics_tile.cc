// Every slice of the input updates the one output, which an earlier launch has filled with ones.
#include "named_tile.h"
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE, bool ADDS>
TILE_FN void run_atomics(auto in, auto rows_in, auto cols_in, auto out, Index which) {
    auto [i, j] = place<SIDE, SIDE>(in);
    if (which < 0) {
        store(out, i, j, full<SIDE, SIDE>(1));
        return;
    }
    auto x = load<SIDE, SIDE>(in, i, j);
    auto rows = load<SIDE, 1>(rows_in, i, 0, -1);
    auto cols = load<1, SIDE>(cols_in, 0, j, -1);
    if constexpr (ADDS) {
        if (which == IS_add)
            atomic_add(out, i, j, x);
        if (which == IS_add_row)
            atomic_add(out, i * SIDE, j, load<1, SIDE>(in, i * SIDE, j));
        if (which == IS_add_column)
            atomic_add(out, i, j * SIDE, load<SIDE, 1>(in, i, j * SIDE));
        if (which == IS_add_at)
            atomic_add(out, rows, cols, x);
        if (which == IS_count_at && i == 0 && bid(1) < 3) // more could count past what bf16 holds
            atomic_add(out, 0, cols, full<2, 1>(1));
    } else {
        if (which == IS_max)
            atomic_max(out, i, j, x);
        if (which == IS_min)
            atomic_min(out, i, j, x);
        if (which == IS_max_at)
            atomic_max(out, rows, cols, x);
        if (which == IS_min_at)
            atomic_min(out, rows, cols, x);
    }
}

// Sums have a kernel of their own, since cutile has more types for them.
template <int SIDE>
TILE_FN void tile_float_sums(View in, IndexView rows, IndexView cols, View out, Index which) {
    run_atomics<SIDE, true>(in, rows, cols, out, which);
}
TILE_EXPORT(tile_float_sums, 32);

template <int SIDE>
TILE_FN void tile_float_bounds(View in, IndexView rows, IndexView cols, View out, Index which) {
    run_atomics<SIDE, false>(in, rows, cols, out, which);
}
TILE_EXPORT(tile_float_bounds, 32);

template <int SIDE>
TILE_FN void tile_integer_atomics(IndexView in, IndexView rows, IndexView cols, IndexView out, Index which) {
    run_atomics<SIDE, true>(in, rows, cols, out, which);
    run_atomics<SIDE, false>(in, rows, cols, out, which);
}
TILE_EXPORT(tile_integer_atomics, 32);
