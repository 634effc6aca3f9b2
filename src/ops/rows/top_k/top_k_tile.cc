// Picks a few elements of each short row, and finds the gradient.
#include "rows/top_k/directed_tile.h"
using namespace tile;

// Each block takes one run of ROWS rows, and keeps its first `kept` elements. Equal ones never pass each
// other. `sources` says where in the input each element came from.
template <int ROWS, int COLS, int TOP>
TILE_FN void pick_from_runs(View x, IndexView sources, View values, IndexView indices, Index kept,
                            Const descending) {
    auto [i, j] = place<ROWS, COLS>(x);
    auto keys =
        select(cols_within<COLS>(x, j), directed_keys(load<ROWS, COLS>(x, i, j), descending), LAST_KEY);
    auto rows = row_indices<ROWS>(i);
    auto from = row_top<TOP>(keys).indices + j * COLS;
    auto to = select(iota_cols<TOP>() < kept, iota_cols<TOP>() + j * kept, Index(-1));
    scatter(values, rows, to, gather(x, rows, from));
    if (sources)
        from = gather(sources, rows, from);
    scatter(indices, rows, to, from);
}
TILE_EXPORT(pick_from_runs, 1, 512, 32);

// Each block takes one tile. An earlier launch has zeroed dx. It `scatters` the tile, or `spoils` the rows
// that have an index out of range, or both.
template <int ROWS, int COLS>
TILE_FN void scatter_along_rows(View grad, IndexView indices, View dx, Const scatters, Const spoils) {
    auto [i, j] = place<ROWS, COLS>(grad);
    auto rows = row_indices<ROWS>(i);
    auto to = load<ROWS, COLS>(indices, i, j, -1);
    auto values = load<ROWS, COLS>(grad, i, j);
    if (spoils) {
        auto is_bad = (rows < grad.rows) & cols_within<COLS>(grad, j) & ((to < 0) | (to >= dx.cols));
        if (any(is_bad)) {
            auto is_spoilt = row_max(cast<int>(is_bad)) != 0;
            for (Index n = 0; n < tiles<COLS>(dx.cols); ++n)
                scatter(dx, select(is_spoilt, rows, Index(-1)), col_indices<COLS>(n),
                        full<ROWS, COLS>(nan_value));
            rows = select(is_spoilt, Index(-1), rows);
        }
    }
    if (scatters)
        scatter(dx, rows, to, values);
}
TILE_EXPORT(scatter_along_rows, 1, 256);

template <int ROWS, int COLS> TILE_FN void fill_with_zeros(View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, zeros<ROWS, COLS>());
}
TILE_EXPORT(fill_with_zeros, 1, 1024);
