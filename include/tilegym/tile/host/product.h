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

// Rounds a tile to a view's type, in `memory`.
template <int ROWS, int COLS>
Staged<ROWS, COLS> staged_in(float *memory, View like, const Tile<float, ROWS, COLS> &tile) {
    like.data = like.first_slice = reinterpret_cast<char *>(memory);
    like.rows = ROWS;
    like.cols = COLS;
    like.col_stride = Index(tg_dtype_size(like.dtype));
    like.row_stride = COLS * like.col_stride;
    store(like, 0, 0, tile);
    return {like, 0, 0};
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

template <int ROWS, int COLS>
TILE_FN Tile<float, ROWS, COLS> values_of(const host::Staged<ROWS, COLS> &tile) {
    return load<ROWS, COLS>(tile.view, tile.i, tile.j);
}

template <int ROWS, int COLS>
TILE_FN Tile<float, ROWS, 1> column_of(const host::Staged<ROWS, COLS> &tile, Index col) {
    return load<ROWS, 1>(tile.view, tile.i, tile.j * COLS + col);
}

// Each Site has memory of its own, as on a GPU.
template <class Site, int ROWS, int COLS>
host::Staged<ROWS, COLS> staged_at(const View &like, const Tile<float, ROWS, COLS> &tile) {
    static thread_local float memory[ROWS * COLS];
    return host::staged_in(memory, like, tile);
}

namespace host {

template <int ROWS, int COLS, class Pick> struct PickedStream {
    View view;
    Pick pick;

    Staged<ROWS, COLS> at(Index k) const {
        auto [n, i, j] = pick(k);
        return {slice(view, n), i, j};
    }
};

template <int ROWS, int COLS, class RowsAt, class TileAt> struct GatheredStream {
    View view;
    RowsAt rows_at;
    TileAt tile_at;
    mutable float memory[ROWS * COLS];

    Staged<ROWS, COLS> at(Index k) const {
        return staged_in(memory, view,
                         gather(view, cast<Index>(rows_at(k)), iota_cols<COLS>() + tile_at(k) * COLS));
    }
};

} // namespace host

template <int ROWS, int COLS, class RowsAt, class TileAt>
TILE_FN host::GatheredStream<ROWS, COLS, RowsAt, TileAt> gathered(const View &view, RowsAt rows_at,
                                                                  TileAt tile_at) {
    return {view, rows_at, tile_at, {}};
}

template <int ROWS, int COLS, class Pick>
TILE_FN host::PickedStream<ROWS, COLS, Pick> picked(const View &view, Pick pick) {
    return {view, pick};
}

TILE_FN void run_staged(Index first, Index last, auto body, const auto &...streams) {
    for (Index k = first; k < last; ++k)
        body(k, streams.at(k)...);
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

template <int M, int N, int K>
Tile<float, M, N> mma(const host::Staged<M, K> &a, const Tile<float, K, N> &b, const Tile<float, M, N> &acc) {
    return mma(a, staged_at<void>(a.view, b), acc);
}

// A float holds every sum of up to 256 products of 8-bit integers.
template <int M, int N, int K>
Tile<int, M, N> mma(const host::Staged<M, K> &a, const host::Staged<K, N> &b, Tile<int, M, N> acc) {
    constexpr int STEP = K <= 256 ? K : K % 256 == 0 ? 256 : 32;
    static_assert(K % STEP == 0, "an mma into ints needs steps of 32 along K");
    for (Index k = 0; k < K / STEP; ++k)
        acc = acc +
              cast<int>(mma(columns<STEP>(a, k), transpose(columns<STEP>(transpose(b), k)), zeros<M, N>()));
    return acc;
}

} // namespace tile
