// Reductions: within a thread, then a warp, then the block or cluster. Every thread that holds a copy of a
// result gets the same bits.
#pragma once
#include <tilegym/tile/cuda/values.h>

namespace tile {

constexpr unsigned ALL_LANES = 0xffffffffu;

template <int LANES, class T, class F> TILE_FN T fold_lanes(T value, F combine) {
    TILE_UNROLL for (int gap = LANES / 2; gap > 0; gap /= 2) {
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, gap));
    }
    return value;
}

// Pairwise, for short dependency chains and small rounding errors.
template <int COUNT, class T, class F> TILE_FN T fold(const T *values, F combine) {
    if constexpr (COUNT == 1)
        return values[0];
    else
        return combine(fold<COUNT / 2>(values, combine),
                       fold<COUNT - COUNT / 2>(values + COUNT / 2, combine));
}

template <class T> TILE_FN void store_to_peer(T *place, int rank, T value) {
    *static_cast<T *>(__cluster_map_shared_rank(place, rank)) = value;
}

// Combines the partial results of the warps that share a row. In a cluster each warp writes its own into
// every thread block. The barrier has two phases per exchange: "my slots are free", which a block signals as
// early as it can (first in KernelScope), and "my partials are out".
template <class T, int ROWS, class F>
TILE_FN void exchange_partials(Tile<T, ROWS, 1> &result, T neutral, F combine) {
    constexpr int BLOCK_WARPS = THREADS_PER_ROW / 32, COUNT = BLOCK_WARPS * ROW_CLUSTER;
    __shared__ alignas(16) T partials[Tile<T, ROWS, 1>::HELD_ROWS][THREAD_ROWS][COUNT];
    if constexpr (ROW_CLUSTER > 1)
        cluster_wait();
    for_held<ROWS, 1>([&](int r, int) {
        T *slot = &partials[r][thread_row()][thread_col() / 32];
        if constexpr (ROW_CLUSTER > 1) {
            if (lane() < ROW_CLUSTER)
                store_to_peer(slot, lane(), result.held[r][0]);
        } else if (lane() == 0) {
            *slot = result.held[r][0];
        }
    });
    if constexpr (ROW_CLUSTER > 1) {
        cluster_publish();
        cluster_wait();
    } else {
        sync_block();
    }
    for_held<ROWS, 1>([&](int r, int) {
        const T *row = partials[r][thread_row()];
        if constexpr (COUNT <= 8) {
            result.held[r][0] = fold<COUNT>(row, combine);
        } else {
            T value = neutral;
            TILE_UNROLL for (int first = 0; first < COUNT; first += 32) {
                value = combine(value, first + lane() < COUNT ? row[first + lane()] : neutral);
            }
            result.held[r][0] = fold_lanes<32>(value, combine);
        }
    });
    if constexpr (ROW_CLUSTER > 1)
        cluster_arrive();
    else
        sync_block();
}

template <class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, ROWS, 1> reduce_rows(const Tile<T, ROWS, COLS> &tile, T neutral, F combine) {
    if constexpr (COLS == 1) {
        return tile;
    } else {
        if (is_producer())
            return {};
        Tile<T, ROWS, 1> result;
        for_held<ROWS, 1>([&](int r, int) {
            T own = fold<Tile<T, ROWS, COLS>::HELD_COLS>(tile.held[r], combine);
            result.held[r][0] = fold_lanes<smaller(THREADS_PER_ROW, 32)>(own, combine);
        });
        if constexpr (THREAD_COLS > 32)
            exchange_partials(result, neutral, combine);
        return result;
    }
}

template <class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, 1, COLS> reduce_cols(const Tile<T, ROWS, COLS> &tile, F combine) {
    constexpr int HELD = Tile<T, ROWS, COLS>::HELD_COLS;
    Tile<T, 1, COLS> result = {};
    if (is_producer())
        return result;
    for_held<ROWS, COLS>([&](int r, int c) {
        result.held[0][c] = r == 0 ? tile.held[0][c] : combine(result.held[0][c], tile.held[r][c]);
    });
    if constexpr (ROWS > 1 && THREAD_ROWS > 1) {
        constexpr int BATCH = HELD % 4 == 0 ? 4 : 1; // bounds the shared memory
        __shared__ T partials[BATCH][THREADS];
        TILE_UNROLL for (int first = 0; first < HELD; first += BATCH) {
            T *values = &result.held[0][first];
            TILE_UNROLL for (int c = 0; c < BATCH; ++c) partials[c][threadIdx.x] = values[c];
            sync_block();
            int top = threadIdx.x % THREADS_PER_ROW;
            TILE_UNROLL for (int c = 0; c < BATCH; ++c) values[c] = partials[c][top];
            for (int thread = top + THREADS_PER_ROW; thread < THREADS; thread += THREADS_PER_ROW) {
                TILE_UNROLL for (int c = 0; c < BATCH; ++c) values[c] =
                    combine(values[c], partials[c][thread]);
            }
            sync_block();
        }
    }
    return result;
}

// The value that max, or min, passes over.
template <class T> TILE_FN constexpr T neutral_for(bool maximum) {
    if constexpr (same<T, float>) {
        return nan_value;
    } else {
        T lowest = T(-1) < T(0) ? T(1ull << (8 * sizeof(T) - 1)) : T(0);
        return maximum ? lowest : ~lowest;
    }
}

template <class T, int ROWS, int COLS> TILE_FN auto row_sum(const Tile<T, ROWS, COLS> &tile) {
    return reduce_rows(tile, T(0), [](T a, T b) { return a + b; });
}
template <class T, int ROWS, int COLS> TILE_FN auto row_max(const Tile<T, ROWS, COLS> &tile) {
    return reduce_rows(tile, neutral_for<T>(true), [](T a, T b) { return scalar::max(a, b); });
}
template <class T, int ROWS, int COLS> TILE_FN auto row_min(const Tile<T, ROWS, COLS> &tile) {
    return reduce_rows(tile, neutral_for<T>(false), [](T a, T b) { return scalar::min(a, b); });
}
template <class T, int ROWS, int COLS> TILE_FN auto col_sum(const Tile<T, ROWS, COLS> &tile) {
    return reduce_cols(tile, [](T a, T b) { return a + b; });
}
template <class T, int ROWS, int COLS> TILE_FN auto col_max(const Tile<T, ROWS, COLS> &tile) {
    return reduce_cols(tile, [](T a, T b) { return scalar::max(a, b); });
}

} // namespace tile
