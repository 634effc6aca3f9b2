// The staged loop and mma. A staged tile is only a position: mma reads the view itself, straight into the
// order that it multiplies in. So a deep tile takes no stack, and what lies past an edge takes no time.
#pragma once

#include <tilegym/tile/host/memory.h>

namespace tile {
namespace host {

template <int ROWS, int COLS> struct Staged {
    View view;
    Index i, j;
};

template <int ROWS, int COLS, bool ACROSS> struct Stream {
    View view;
    Index fixed;

    TILE_FN Staged<ROWS, COLS> at(Index k) const { return {view, ACROSS ? fixed : k, ACROSS ? k : fixed}; }
};

template <int ROWS, int COLS> TILE_FN tg_host_factor factor(const Staged<ROWS, COLS> &tile) {
    return {nullptr, &tile.view, tile.i, tile.j, ROWS, COLS};
}
template <int ROWS, int COLS> TILE_FN tg_host_factor factor(const Tile<float, ROWS, COLS> &tile) {
    return {&tile.layout, nullptr, 0, 0, ROWS, COLS};
}

} // namespace host

template <int ROWS, int COLS> TILE_FN host::Stream<ROWS, COLS, true> across(const View &view, Index i) {
    return {view, i};
}
template <int ROWS, int COLS> TILE_FN host::Stream<ROWS, COLS, false> down(const View &view, Index j) {
    return {view, j};
}

template <int ROWS, int COLS>
TILE_FN host::Staged<ROWS, COLS> hold(const View &view, Index i, Index j, const auto &...) {
    return {view, i, j};
}

template <int ROWS, int COLS>
TILE_FN host::Staged<COLS, ROWS> transpose(const host::Staged<ROWS, COLS> &tile) {
    View turned = tile.view;
    turned.rows = tile.view.cols;
    turned.cols = tile.view.rows;
    turned.row_stride = tile.view.col_stride;
    turned.col_stride = tile.view.row_stride;
    return {turned, tile.j, tile.i};
}

template <int WIDTH, int ROWS, int COLS>
TILE_FN host::Staged<ROWS, WIDTH> columns(const host::Staged<ROWS, COLS> &tile, Index j) {
    return {tile.view, tile.i, tile.j * (COLS / WIDTH) + j};
}

template <class A, class B, class Body>
TILE_FN void staged(Index first, Index last, const A &a, const B &b, Body body) {
    for (Index k = first; k < last; ++k)
        body(k, a.at(k), b.at(k));
}

template <class A, int M, int N, int K>
Tile<float, M, N> mma(const A &a, const host::Staged<K, N> &b, const Tile<float, M, N> &acc) {
    static_assert(host::same<A, host::Staged<M, K>> || host::same<A, Tile<float, M, K>>,
                  "mma multiplies an M x K tile, staged or of floats, by a staged K x N tile");
    Tile<float, M, N> out;
    const tg_host_factor left = host::factor(a), right = host::factor(b);
    tg_host_mma(host::block, &left, &right, &acc.layout, &out.layout);
    return out;
}

} // namespace tile
