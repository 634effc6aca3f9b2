// How the warps of a block, or of a cluster, hand each other values through shared memory. Every thread of
// the thread map must take part, and a producer must not.
#pragma once
#include <tilegym/tile/cuda/values.h>

namespace tile {

constexpr unsigned ALL_LANES = 0xffffffffu;

// A row lies in ROW_LANES lanes of each of ROW_WARPS warps. A band is the warps that hold the same rows.
constexpr int ROW_LANES = smaller(THREADS_PER_ROW, 32), ROW_WARPS = THREAD_COLS / ROW_LANES;
constexpr int WARP_BANDS = THREADS / larger(THREADS_PER_ROW, 32);

TILE_FN int warp_band() { return threadIdx.x / larger(THREADS_PER_ROW, 32); }

// An exchange is: begin, write, publish, read, end. In a cluster the barrier has two phases for each: "my
// slots are free", which a block signals as early as it can (first in KernelScope), and "my values are out".
TILE_FN void begin_exchange() {
    if constexpr (ROW_CLUSTER > 1)
        cluster_wait();
}
TILE_FN void publish_exchange() {
    if constexpr (ROW_CLUSTER > 1) {
        cluster_publish();
        cluster_wait();
    } else {
        sync_block();
    }
}
TILE_FN void end_exchange() {
    if constexpr (ROW_CLUSTER > 1)
        cluster_arrive_after_reads();
    else
        sync_block();
}

// The same place in the shared memory of this block of the cluster.
template <class T> TILE_FN T *in_block(T *place, int rank) {
    if constexpr (ROW_CLUSTER > 1)
        return static_cast<T *>(__cluster_map_shared_rank(place, rank));
    else
        return place;
}

// Each warp gives COUNT values, give(n), which all its lanes have. take(n, values) then gets those of the
// row's ROW_WARPS warps, from left to right.
template <class T, int COUNT, class Give, class Take> TILE_FN void share_along_rows(Give give, Take take) {
    __shared__ alignas(16) T partials[COUNT][THREAD_ROWS][ROW_WARPS];
    begin_exchange();
    TILE_UNROLL for (int n = 0; n < COUNT; ++n) {
        T *slot = &partials[n][thread_row()][thread_col() / 32];
        if constexpr (ROW_CLUSTER > 1) {
            if (lane() < ROW_CLUSTER)
                *in_block(slot, lane()) = give(n);
        } else if (lane() == 0) {
            *slot = give(n);
        }
    }
    publish_exchange();
    TILE_UNROLL for (int n = 0; n < COUNT; ++n) take(n, partials[n][thread_row()]);
    end_exchange();
}

// Exchanges of about one size use one buffer. The sizes are those of tiles with 32 columns and one to spare.
constexpr int MOST_EXCHANGE_BYTES = 132 << 7;
template <int BYTES, bool OPEN> TILE_FN void *exchange_buffer() {
    __shared__ alignas(16) char buffer[BYTES];
    return buffer;
}
// An OPEN one is written by the cluster's other blocks, at any time between this block's exchanges.
template <class T, int COUNT, bool OPEN = false, int BYTES = (132 << 1)> TILE_FN T *buffer_for() {
    if constexpr (BYTES >= COUNT * sizeof(T))
        return static_cast<T *>(exchange_buffer<BYTES, OPEN>());
    else
        return buffer_for<T, COUNT, OPEN, BYTES * 2>();
}

// Each thread gives COUNT values, of which those of a band's last thread row count. take(n, band, value) then
// gets each band's from the thread's own column, from the top down.
template <class T, int COUNT, class Give, class Take> TILE_FN void share_down_columns(Give give, Take take) {
    constexpr int SLOTS = WARP_BANDS * THREADS_PER_ROW; // for each value
    constexpr int BATCH = smaller(COUNT, larger(4, 512 / SLOTS));
    T *column = buffer_for<T, BATCH * SLOTS>() + threadIdx.x % THREADS_PER_ROW;
    TILE_UNROLL for (int first = 0; first < COUNT; first += BATCH) {
        const int count = smaller(BATCH, COUNT - first);
        if (lane() >= 32 - ROW_LANES) {
            TILE_UNROLL for (int n = 0; n < count; ++n) column[n * SLOTS + warp_band() * THREADS_PER_ROW] =
                give(first + n);
        }
        sync_block();
        TILE_UNROLL for (int from = 0; from < WARP_BANDS; ++from) {
            TILE_UNROLL for (int n = 0; n < count; ++n)
                take(first + n, from, column[n * SLOTS + from * THREADS_PER_ROW]);
        }
        sync_block();
    }
}

} // namespace tile
