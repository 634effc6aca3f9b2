// The staged loop: a ring of TILE_STAGES pairs of tiles in shared memory, filled ahead of the loop's body.
#pragma once
#include <tilegym/tile/cuda/shared.h>
#if TILE_HOPPER
#include <tilegym/hopper/tma.h>
#endif

namespace tile {

constexpr int STAGES = TILE_STAGES;

template <int ROWS, int COLS, bool ACROSS, class V> struct Stream {
    using Stage = StageOf<V, ROWS, COLS>;
    static constexpr bool MAPPED = V::MAPPED && keeps_order<Stage, V>;
    V view;
    Index fixed;

    TILE_FN Index tile_row(Index k) const { return ACROSS ? fixed : k; }
    TILE_FN Index tile_col(Index k) const { return ACROSS ? k : fixed; }
};

template <int ROWS, int COLS, AnyView V> TILE_FN Stream<ROWS, COLS, true, V> across(V view, Index i) {
    return {view, i};
}
template <int ROWS, int COLS, AnyView V> TILE_FN Stream<ROWS, COLS, false, V> down(V view, Index j) {
    return {view, j};
}

// Held tiles are stacked downwards from the end of dynamic shared memory, away from the ring.
template <int ROWS, int COLS, AnyView V, class... Earlier>
TILE_FN StageOf<V, ROWS, COLS> hold(const V &view, Index i, Index j, const Earlier &...) {
#ifdef TILE_PORTABLE
    unsigned end = TILE_SHARED_BYTES;
#else
    unsigned end;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(end));
#endif
    StageOf<V, ROWS, COLS> tile{dynamic_shared() + end -
                                (StageOf<V, ROWS, COLS>::BYTES + ... + Earlier::BYTES)};
    copy_with_threads(tile, view, i, j);
    asm volatile("cp.async.wait_all;" ::: "memory");
#if TILE_HOPPER
    hopper::fence_async_reads();
#endif
    __syncthreads();
    return tile;
}

// The two tiles of one stage.
template <class First, class Second> struct StagePair {
    static constexpr int BYTES = First::BYTES + Second::BYTES;
    First first;
    Second second;

    TILE_FN explicit StagePair(int stage)
        : first{dynamic_shared() + stage * BYTES}, second{first.base + First::BYTES} {}
};

#if TILE_HOPPER
// Zeroes what the copy engine fetched from beyond a range of rows: it may be NaN.
template <class S, class Stream> TILE_FN void trim(const S &stage, const Stream &stream, Index k) {
    if constexpr (decltype(stream.view)::RANGED) {
        int rows = tile_extent(stream.view.rows, stream.tile_row(k) * S::ROWS, S::ROWS);
        if (rows < S::ROWS) {
            hopper::zero_lines(stage, rows, threadIdx.x, THREADS);
            __syncthreads();
        }
    }
}

// Warp 0 doubles as the producer. It refills a stage one step after it released it: by then the other
// warpgroups have too, so it seldom waits, and they drift apart and keep the tensor cores busy in turns.
template <class A, class B, class Body>
TILE_FN void staged_by_tma(Index first, Index last, const A &a, const B &b, Body body) {
    using Pair = StagePair<typename A::Stage, typename B::Stage>;
    constexpr int AHEAD = STAGES > 2 ? STAGES - 1 : STAGES;
    __shared__ hopper::Ring<STAGES> ring;
    hopper::Cursor<STAGES> filling, reading;
    bool produces = hopper::whole_warp() == 0;
    auto fetch = [&](Index k) {
        if (produces && k < last && hopper::is_elected()) {
            Pair pair(filling.stage);
            hopper::Barrier &done = ring.claim(filling, Pair::BYTES);
            auto start = [&](auto stage, const auto &stream) {
                hopper::load_tile(stage, stream.view, int(stream.tile_row(k)) * stage.ROWS,
                                  int(stream.tile_col(k)) * stage.COLS, done);
            };
            start(pair.first, a);
            start(pair.second, b);
        }
        filling.advance();
        __syncwarp();
    };

    if (threadIdx.x == 0)
        ring.init(WARPS);
    __syncthreads();
    TILE_UNROLL for (int step = 0; step < AHEAD; ++step) fetch(first + step);
    for (Index k = first; k < last; ++k) {
        Pair pair(reading.stage);
        ring.await(reading);
        trim(pair.first, a, k);
        trim(pair.second, b, k);
        body(k, pair.first, pair.second);
        ring.release(reading);
        reading.advance();
        fetch(k + AHEAD);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        ring.retire();
}
#endif

// All threads copy. The barrier of step k both publishes its stage and frees that of step k - 1.
template <class A, class B, class Body>
TILE_FN void staged_by_threads(Index first, Index last, const A &a, const B &b, Body body) {
    using Pair = StagePair<typename A::Stage, typename B::Stage>;
    int stage = 0;
    for (Index k = first - (STAGES - 1); k < last; ++k) {
        if (k >= first) {
            asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#if TILE_HOPPER
            hopper::fence_async_reads();
#endif
            __syncthreads();
        }
        if (Index ahead = k + (STAGES - 1); ahead < last) {
            Pair pair(stage);
            copy_with_threads(pair.first, a.view, a.tile_row(ahead), a.tile_col(ahead));
            copy_with_threads(pair.second, b.view, b.tile_row(ahead), b.tile_col(ahead));
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
        stage = stage + 1 == STAGES ? 0 : stage + 1;
        if (k >= first) {
            Pair pair(stage);
            body(k, pair.first, pair.second);
        }
    }
    __syncthreads();
}

template <class A, class B, class Body>
TILE_FN void staged(Index first, Index last, const A &a, const B &b, Body body) {
    static_assert(STAGES >= 2 || sizeof(A) == 0, "the staged loop needs tg_launch.stages of 2 or more");
#if TILE_HOPPER
    if constexpr (A::MAPPED && B::MAPPED)
        staged_by_tma(first, last, a, b, body);
    else
#endif
        staged_by_threads(first, last, a, b, body);
}

} // namespace tile
