// The operands of attend() and chain(): a view's rows in order, those that a function picks, or those of two
// views side by side.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {
namespace inner {

template <class V, class RowOf> struct Reordered {
    V view;
    Index rows, cols;
    RowOf row_of;
};

// A RowOf that chain() tells of each step before it weighs it: on Hopper, while that step's product runs.
template <class RowOf, class Foresee> struct Foreseeing : RowOf { Foresee foresee; };
TILE_FN void announce_step(const auto &, Index) {}
template <class V, class RowOf, class Foresee>
TILE_FN void announce_step(const Reordered<V, Foreseeing<RowOf, Foresee>> &keys, Index j) {
    keys.row_of.foresee(j);
}

constexpr int TAIL = 64;
template <class Head, class Tail> struct Joined {
    Head head;
    Tail tail;
    Index rows;
};
template <class X> constexpr bool IS_JOINED = false;
template <class Head, class Tail> inline constexpr bool IS_JOINED<Joined<Head, Tail>> = true;

TILE_FN auto view_of(auto keys) { return keys; }
template <class Head, class Tail> TILE_FN Head view_of(Joined<Head, Tail> both) { return both.head; }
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

// The products of one key with the first M queries, without the tensor cores.
template <int M> TILE_FN auto dots_with_key(auto q, auto k, Index key) {
    constexpr int DEPTH = 16;
    if constexpr (IS_JOINED<decltype(q)>) {
        return dots_with_key<M>(q.head, k.head, key) + dots_with_key<M>(q.tail, k.tail, key);
    } else {
        auto dots = zeros<M, 1>();
        for (Index j = 0; j < tiles<DEPTH>(k.cols); ++j)
            dots = dots + row_sum(load<M, DEPTH>(q, 0, j) * load_key<DEPTH>(k, key, j));
        return dots;
    }
}

} // namespace inner

// As both q and k, each with a tail of up to 64 more columns. The tails take the last 64 of the tiles' D.
template <class Head, class Tail> TILE_FN inner::Joined<Head, Tail> joined(Head head, Tail tail) {
    return {head, tail, head.rows};
}
template <class Head, class Tail>
TILE_FN auto row_range(inner::Joined<Head, Tail> both, Index first, Index count) {
    return joined(row_range(both.head, first, count), row_range(both.tail, first, count));
}

// `count` keys, of which the n-th is the view's row row_of(n), or zeros if there is no such row. That
// function takes a scalar or a column, and may be asked about keys past the last.
template <class V, class RowOf>
TILE_FN inner::Reordered<V, RowOf> reordered(V view, Index count, RowOf row_of) {
    return {view, count, view.cols, row_of};
}

} // namespace tile
