// The keys, or the values, of attend() and chain(): a view's rows in order, or those that a function picks.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {
namespace inner {

template <class V, class RowOf> struct Reordered {
    V view;
    Index rows, cols;
    RowOf row_of;
};

TILE_FN auto view_of(auto keys) { return keys; }
template <class V, class RowOf> TILE_FN V view_of(Reordered<V, RowOf> keys) { return keys.view; }

template <int N, int D> TILE_FN auto stream_of(auto keys) { return down<N, D>(keys, 0); }
template <int N, int D, class V, class RowOf> TILE_FN auto stream_of(Reordered<V, RowOf> keys) {
    auto rows_at = [keys](Index j) {
        auto own = row_indices<N>(j);
        return select(own < keys.rows, keys.row_of(own), Index(-1));
    };
    return gathered<N, D>(keys.view, rows_at, [](Index) { return Index(0); });
}

template <int COLS> TILE_FN auto load_key(auto keys, Index key, Index j) {
    return load<1, COLS>(keys, key, j);
}
template <int COLS, class V, class RowOf>
TILE_FN auto load_key(Reordered<V, RowOf> keys, Index key, Index j) {
    return gather(keys.view, keys.row_of(full<1, 1>(key)), col_indices<COLS>(j));
}

} // namespace inner

// `count` keys, of which the n-th is the view's row row_of(n), or zeros if there is no such row. That
// function takes a scalar or a column, and may be asked about keys past the last.
template <class V, class RowOf>
TILE_FN inner::Reordered<V, RowOf> reordered(V view, Index count, RowOf row_of) {
    return {view, count, view.cols, row_of};
}

} // namespace tile
