// A row is cut into runs, each of which is put in order, and keeps its first `kept` elements. Further
// launches do the same to what is left, or merge the runs in pairs. Equal elements never pass each other.
#include "rows/common/order_tile.h"
using namespace tile;

TILE_FN auto directed_keys(const auto &x, bool descending) {
    auto keys = order_keys(x);
    return descending ? keys : 0 - keys;
}

// Each block takes one run of ROWS rows. `sources` says where in the input each element came from.
template <int ROWS, int COLS, int TOP>
TILE_FN void order_runs(View x, IndexView sources, View values, IndexView indices, Index kept,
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
TILE_EXPORT(order_runs, 1, 256, 256);

// Each block takes one tile. An element's place in a merged pair of runs is its place in its own, plus how
// many of the other's go before it, which it finds by bisection. A run has 2^bits elements, but for the last.
template <int ROWS, int COLS>
TILE_FN void merge_runs(View x, IndexView sources, View values, IndexView indices, Index bits, Index kept,
                        Const descending) {
    auto [i, j] = place<ROWS, COLS>(x);
    auto rows = row_indices<ROWS>(i);
    auto cols = col_indices<COLS>(j), run = cols >> bits, other = (run ^ Index(1)) << bits;
    auto part = load<ROWS, COLS>(x, i, j);
    auto beaten_from = directed_keys(part, descending) - cast<int>(run & Index(1)); // a tie goes to the left
    auto before = full<ROWS, COLS>(Index(0));
    for (Index halving = 0; halving <= bits; ++halving) {
        Index step = halving < bits ? Index(1) << (bits - 1 - halving) : 1;
        auto last = other + before + (step - 1);
        auto goes_before = (last < x.cols) & (directed_keys(gather(x, rows, last), descending) > beaten_from);
        before = select(goes_before, before + step, before);
    }
    auto rank = cols - (run << bits) + before;
    auto to = select((cols < x.cols) & (rank < kept), (run >> 1) * kept + rank, Index(-1));
    scatter(values, rows, to, part);
    scatter(indices, rows, to, load<ROWS, COLS>(sources, i, j));
}
TILE_EXPORT(merge_runs, 1, 256);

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
