// Reductions, one straight after another, and transpose. Every element gets those of its row and its column.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE> TILE_FN void tile_folds(View in, View exact, View sums, View turned) {
    auto [i, j] = place<SIDE, SIDE>(in);
    auto spread = zeros<SIDE, SIDE>();

    auto top = full<SIDE, 1>(nan_value), bottom = full<SIDE, 1>(nan_value), total = zeros<SIDE, 1>();
    auto positives = full<SIDE, 1>(0);
    for (Index k = 0; k < tiles<SIDE>(in.cols); ++k) {
        auto x = load<SIDE, SIDE>(in, i, k, nan_value);
        top = max(top, row_max(x));
        bottom = min(bottom, row_min(x));
        positives = positives + row_sum(cast<int>(x > 0.0f));
        total = total + row_sum(abs(load<SIDE, SIDE>(in, i, k)));
    }
    store(slice(exact, 0), i, j, spread + top);
    store(slice(exact, 1), i, j, spread + bottom);
    store(slice(exact, 2), i, j, spread + cast<float>(positives));
    store(slice(sums, 0), i, j, spread + total);

    // Padding of ones shows whether the rows past the edge count.
    auto col_top = full<1, SIDE>(nan_value), col_total = zeros<1, SIDE>();
    for (Index k = 0; k < tiles<SIDE>(in.rows); ++k) {
        col_top = max(col_top, col_max(load<SIDE, SIDE>(in, k, j, nan_value)));
        col_total = col_total + col_sum(abs(load<SIDE, SIDE>(in, k, j, 1.0f)) + 1.0f);
    }
    store(slice(exact, 3), i, j, spread + col_top);
    store(slice(sums, 1), i, j, spread + (col_total - float(2 * (tiles<SIDE>(in.rows) * SIDE - in.rows))));

    store(turned, j, i, transpose(load<SIDE, SIDE>(in, i, j)));
}
TILE_EXPORT(tile_folds, 32);
