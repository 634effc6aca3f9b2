// Sorts rows of integers within one thread block. The order of the input does not matter, so a thread's
// elements count as neighbours whatever the map is, and most comparisons stay within a thread.
#pragma once
#include <tilegym/tile/cuda/move.h>

namespace tile::ranking {

template <class Key, int ROWS, int COLS>
constexpr bool sorts_in_block = ROW_CLUSTER == 1 && COLS > 1 && fits_map(ROWS, COLS) &&
                                (ROWS > 1 || THREAD_ROWS == 1) && ROWS *COLS * sizeof(Key) <= 65536 &&
                                Tile<Key, ROWS, COLS>::HELD_COLS <= 32;

template <class Key> TILE_FN void put_in_order(Key &greater, Key &lesser) {
    Key a = greater, b = lesser;
    if constexpr (sizeof(Key) == 8) { // max and min would each make the comparison
        asm("{\n.reg .pred stays;\nsetp.gt.s64 stays, %2, %3;\nselp.b64 %0, %2, %3, stays;\n"
            "selp.b64 %1, %3, %2, stays;\n}"
            : "=&l"(greater), "=&l"(lesser)
            : "l"(a), "l"(b));
    } else {
        greater = scalar::max(a, b);
        lesser = scalar::min(a, b);
    }
}

// Orders each element of a thread with the one whose number differs in the bits of MASK.
template <int MASK, class Key, int N> TILE_FN void order_own(Key (&keys)[N]) {
    TILE_UNROLL for (int c = 0; c < N; ++c) {
        if (c < (c ^ MASK))
            put_in_order(keys[c], keys[c ^ MASK]);
    }
}
template <int GAP, int LEAST_GAP = 1, class Key, int N> TILE_FN void merge_own(Key (&keys)[N]) {
    if constexpr (GAP >= LEAST_GAP) {
        order_own<GAP>(keys);
        merge_own<GAP / 2, LEAST_GAP>(keys);
    }
}
// A merge begins by comparing each run with the next one's mirror image, so that all runs fall.
template <int SIZE = 2, class Key, int N> TILE_FN void sort_own_keys(Key (&keys)[N]) {
    if constexpr (SIZE <= N) {
        order_own<SIZE - 1>(keys);
        merge_own<SIZE / 4>(keys);
        sort_own_keys<2 * SIZE>(keys);
    }
}

// The same with the thread that is `gap` away, or with the mirror image among 2 * gap threads.
template <bool MIRRORED, class Key, int N> TILE_FN void order_across(Key (&keys)[N], int gap) {
    int mask = MIRRORED ? 2 * gap - 1 : gap;
    bool keeps_greater = (threadIdx.x & gap) == 0;
    auto keep = [&](int c, Key other) { keys[c] = (keys[c] > other) == keeps_greater ? keys[c] : other; };
    if (THREADS_PER_ROW <= 32 || gap < 32) {
        Key others[N];
        TILE_UNROLL for (int c = 0; c < N; ++c) others[c] =
            __shfl_xor_sync(ALL_LANES, keys[MIRRORED ? N - 1 - c : c], mask);
        TILE_UNROLL for (int c = 0; c < N; ++c) keep(c, others[c]);
    } else if constexpr (THREADS_PER_ROW > 32) {
        // Each batch takes as many from either end, so that it has its own mirror images.
        constexpr int BATCH = smaller(N, int(32768 / sizeof(Key) / THREADS)), HALF = larger(BATCH / 2, 1);
        Key *cells = buffer_for<Key, BATCH * THREADS>();
        TILE_UNROLL for (int first = 0; 2 * first < N; first += HALF) {
            auto nth = [=](int n) { return n < HALF ? first + n : N - 1 - (first + n - HALF); };
            TILE_UNROLL for (int n = 0; n < BATCH; ++n) cells[n * THREADS + threadIdx.x] =
                keys[MIRRORED ? N - 1 - nth(n) : nth(n)];
            sync_block();
            TILE_UNROLL for (int n = 0; n < BATCH; ++n)
                keep(nth(n), cells[n * THREADS + (threadIdx.x ^ mask)]);
            sync_block();
        }
    }
}

template <class Key, int ROWS, int COLS>
TILE_FN Tile<Key, ROWS, COLS> sort_in_block(Tile<Key, ROWS, COLS> tile) {
    constexpr int HELD = Tile<Key, ROWS, COLS>::HELD_COLS;
    if (is_producer())
        return {};
    for_held<ROWS, 1>([&](int r, int) {
        sort_own_keys(tile.held[r]);
#pragma unroll 1
        for (int half = 1; half < THREADS_PER_ROW; half *= 2) {
            order_across<true>(tile.held[r], half);
#pragma unroll 1
            for (int gap = half / 2; gap > 0; gap /= 2)
                order_across<false>(tile.held[r], gap);
            merge_own<HELD / 2>(tile.held[r]);
        }
    });
    if constexpr (HELD == RUN) {
        return tile;
    } else { // each element goes to the thread that holds its column
        auto spaced = [](int row, int col) { return (row * COLS + col) + (row * COLS + col) / 32; };
        auto to = [=](int row, int col) {
            return spaced(row, col % MAP_COLS / RUN * HELD + col / MAP_COLS * RUN + col % RUN);
        };
        return through_shared<ROWS, COLS, ROWS * COLS + ROWS * COLS / 32, 2 * MOST_EXCHANGE_BYTES>(tile, to,
                                                                                                   spaced);
    }
}

template <int COLS> constexpr bool merges_in_warp = ROW_WARPS == 1 && COLS % MAP_COLS == 0;

// The steps go from the widest gap down: between a thread's runs, between threads, and within each run.
template <class Key, int ROWS, int COLS>
TILE_FN Tile<Key, ROWS, COLS> merge_in_warp(Tile<Key, ROWS, COLS> left, const Tile<Key, ROWS, COLS> &right) {
    constexpr int HELD = Tile<Key, ROWS, COLS>::HELD_COLS;
    if (is_producer())
        return {};
    for_held<ROWS, COLS>([&](int r, int c) {
        Key mirrored = __shfl_xor_sync(ALL_LANES, right.held[r][HELD - 1 - c], ROW_LANES - 1);
        left.held[r][c] = scalar::max(left.held[r][c], mirrored);
    });
    for_held<ROWS, 1>([&](int r, int) {
        merge_own<HELD / 2, RUN>(left.held[r]);
        TILE_UNROLL for (int gap = ROW_LANES / 2; gap > 0; gap /= 2) order_across<false>(left.held[r], gap);
        merge_own<RUN / 2>(left.held[r]);
    });
    return left;
}

} // namespace tile::ranking
