// Two products in a chain, as attention has them. The loop is the library's, so that the author's code
// between the products can run while the tensor cores work on their neighbours.
#pragma once
#include <tilegym/tile/loops/key_rows.h>
#include <tilegym/tile/loops/rowwise.h>
#include <tilegym/tile/mma_as.h>
#if TILE_REPLAY
#include <tilegym/tile/loops/hopper/chain.h>
#endif

namespace tile {

// For each j from `first` up to `last`, in some order, multiplies the first M rows of q by the j-th N rows of
// k, transposed, and calls weigh(j, dots, fade). That gives M x N weights, which multiply the j-th N rows of
// v. The result is the sum of those products. `weigh` may call fade(column) to scale the sum so far.
// conclude() is called after the last `weigh`, perhaps while the last product runs.
template <int M, int N, int D, int DV>
TILE_FN Tile<float, M, DV> chain(Index first, Index last, auto q, auto k, auto v, auto weigh, auto conclude) {
#if TILE_REPLAY
    using Fast = inner::Chain<M, N, D, DV, decltype(q), decltype(k), decltype(v)>;
    if constexpr (Fast::IS_POSSIBLE)
        return Fast::run(first, last, q, k, v, weigh, conclude);
    else
#endif
    {
        auto sum = zeros<M, DV>();
        auto add = [&, weigh, like = inner::view_of(q)](Index j, const auto &dots, const auto &v_tile) {
            auto weights = weigh(j, dots, [&](auto factor) { sum = sum * factor; });
            sum = mma_as(like, weights, v_tile, sum);
        };
        if constexpr (inner::IS_JOINED<decltype(q)>) {
            constexpr int TAIL = inner::TAIL;
            auto q_head = hold<M, D - TAIL>(q.head, 0, 0);
            auto q_tail = hold<M, TAIL>(q.tail, 0, 0);
            staged(first, last, down<N, D - TAIL>(k.head, 0), down<N, TAIL>(k.tail, 0),
                   inner::stream_of<N, DV>(v),
                   [&, add](Index j, const auto &k_head, const auto &k_tail, const auto &v_tile) {
                       add(j, mma(q_tail, transpose(k_tail), mma(q_head, transpose(k_head), zeros<M, N>())),
                           v_tile);
                   });
        } else {
            auto q_tile = hold<M, D>(q, 0, 0);
            staged(first, last, inner::stream_of<N, D>(k), inner::stream_of<N, DV>(v),
                   [&, add, q, k](Index j, const auto &k_tile, const auto &v_tile) {
                       inner::announce_step(k, j);
                       add(j, mma_as(q, q_tile, transpose(k_tile), zeros<M, N>()), v_tile);
                   });
        }
        conclude();
        return sum;
    }
}

template <int M, int N, int D, int DV>
TILE_FN Tile<float, M, DV> chain(Index first, Index last, auto q, auto k, auto v, auto weigh) {
    return chain<M, N, D, DV>(first, last, q, k, v, weigh, [] {});
}

} // namespace tile
