// Counts in shared memory. Each thread block of a cluster counts its own elements, and reads the others'
// counts.
#pragma once
#include <tilegym/tile/cuda/exchange.h>

namespace tile {
namespace inner {

// Not an exchange buffer, since the function that makes the tiles may use those.
template <int COUNT> TILE_FN unsigned *counters() {
    __shared__ alignas(16) unsigned cells[COUNT];
    return cells;
}

} // namespace inner

template <int BINS, class F> TILE_FN auto row_histogram(Index steps, F bins_at) {
    constexpr int ROWS = Shape<decltype(bins_at(steps))>::ROWS, COLS = Shape<decltype(bins_at(steps))>::COLS;
    Tile<unsigned, ROWS, BINS> counts = {};
    if (is_producer())
        return counts;
    unsigned *cells = inner::counters<ROWS * BINS>();
    auto row_of = [=](int r) { return cells + (first_row<ROWS>() + row_step(r)) * BINS; };
    begin_exchange();
    for (int cell = threadIdx.x; cell < ROWS * BINS; cell += THREADS)
        cells[cell] = 0;
    end_exchange();
    if constexpr (ROW_CLUSTER > 1)
        sync_block();

#pragma unroll 1
    for (Index j = 0; j < steps; ++j) {
        auto bins = bins_at(j);
        for_held<ROWS, COLS>([&](int r, int c) {
            if (owns<ROWS, COLS>(r, c) && unsigned(bins.held[r][c]) < BINS)
                atomicAdd(row_of(r) + bins.held[r][c], 1u);
        });
    }

    begin_exchange();
    publish_exchange();
    TILE_UNROLL for (int rank = 0; rank < ROW_CLUSTER; ++rank) {
        for_held<ROWS, BINS>([&](int r, int c) {
            if (has_row<ROWS>(r) && has_col<BINS>(c))
                counts.held[r][c] += in_block(row_of(r), rank)[first_col<BINS>() + col_step(c)];
        });
    }
    end_exchange();
    return counts;
}

} // namespace tile
