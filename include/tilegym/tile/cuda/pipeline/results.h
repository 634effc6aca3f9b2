// Views that the plan passes by tg_arg_result. The copy engine writes their tiles while the block goes on.
#pragma once
#include <tilegym/tile/cuda/pipeline/pipeline.h>

namespace tile::inner {

template <class V> struct Result : V { static constexpr bool IS_RESULT = true; };
template <class V> TILE_FN Result<V> result(V view) { return {view}; }

template <class V, int M, int N>
concept GoesByOutbox = V::IS_RESULT && hopper::goes_in_pieces<V, N> && M % (WARPS * 16) == 0;

TILE_FN void need_outbox() { need<TILE_NEEDS_OUTBOX, TILE_OUTBOX_RING, hopper::Outbox<1>::BYTES>(); }

// Sends those of the backlog's pieces whose numbers are chosen. Registers need constant indices, so each is
// asked. Any slice or range of the result will do for `view`.
template <int COUNT, class V, class Choose> TILE_FN void send_from_backlog(V view, Choose is_chosen) {
    Backlog &backlog = view.pipeline->backlog;
    TILE_UNROLL for (int axis = 0; axis < V::AXES; ++axis) view.position[axis] = backlog.position[axis];
    TILE_UNROLL for (int n = 0; n < COUNT; ++n) {
        if (is_chosen(n))
            view.pipeline->outbox.send(view, backlog.top, backlog.left + n * hopper::PIECE_WIDTH<V>,
                                       backlog.pieces[n]);
    }
}

template <int COUNT = Backlog::MOST, class V> TILE_FN void empty_backlog(const V &view) {
    Backlog &backlog = view.pipeline->backlog;
    if (backlog.sent < backlog.count)
        send_from_backlog<COUNT>(view, [&](int n) { return n >= backlog.sent && n < backlog.count; });
    backlog = {}; // shows the compiler that its registers are free
}

} // namespace tile::inner

namespace tile {

template <AnyView V, int M, int N>
requires inner::GoesByOutbox<V, M, N> TILE_FN void store(const V &view, Index i, Index j,
                                                         const Tile<float, M, N> &tile) {
    inner::need_outbox();
    if constexpr (!V::FOR_PRODUCER)
        view.pipeline->outbox.store(view, i, j, tile);
}

template <AnyView V, class I, class J, int M, int N>
requires(inner::GoesByOutbox<V, M, N> && !V::RANGED && !AnyTile<I, J> &&
         same<typename V::Element, float>) TILE_FN
    void atomic_add(const V &view, const I &i, const J &j, const Tile<float, M, N> &tile) {
    inner::need_outbox();
    if constexpr (!V::FOR_PRODUCER)
        view.pipeline->outbox.template send_tile<true>(view, i, j, tile);
}

} // namespace tile
