// The inverse of a triangular tile, by substitution in f32. A series in its powers would suit the tensor
// cores, but their terms can be 10^17 times their sum.
#pragma once
#include <tilegym/tile/cuda/move.h>

namespace tile {
namespace detail {

// subtile() for a column that is known once loops are unrolled. It compiles several times as fast.
template <int N> TILE_FN Tile<float, N, 1> column_at(const Tile<float, N, N> &tile, int col) {
    if constexpr (ROW_WARPS > 1) {
        return subtile<N, 1>(tile, 0, col);
    } else {
        Tile<float, N, 1> column;
        for_held<N, 1>([&](int r, int) {
            float own = tile.held[r][col / MAP_COLS * RUN + col % RUN];
            column.held[r][0] = __shfl_sync(ALL_LANES, own, col / RUN % ROW_LANES, ROW_LANES);
        });
        return column;
    }
}

} // namespace detail

// Each row x of the inverse solves x * (1 + lower) = e by itself, from right to left: once x[k] is known,
// that many of row k are taken from the rest. So threads share only the rows of `lower`, and each x[k].
template <int N> TILE_FN Tile<float, N, N> invert_unit_lower(const Tile<float, N, N> &tile) {
    constexpr int HELD = Tile<float, N, N>::HELD_COLS, WIDTH = HELD % 4 == 0 ? 4 : 1, BAND = 16;
    __shared__ Packet<float, WIDTH> lower[HELD / WIDTH][N][THREADS_PER_ROW];
    auto rows = cast<int>(iota_rows<N>());
    auto cols = cast<int>(iota_cols<N>());
    auto x = select(rows == cols, full<N, N>(1.0f), 0.0f);
    if (is_producer())
        return x;
    auto below = select(cols < rows, tile, 0.0f);
    int own = threadIdx.x % THREADS_PER_ROW;
    sync_block();
    for_held<N, N, WIDTH>([&](int r, int c) {
        if (has_row<N>(r))
            lower[c / WIDTH][rows.held[r][0]][own].set(&below.held[r][c]);
    });
    sync_block();
    // A warp's rows are zero to the right of its last.
    int reach = FRAGMENTS && N <= MAP_ROWS ? inner::uniform(warp() + 1) * BAND : N;
    TILE_UNROLL for (int top = (N - 1) / BAND * BAND; top >= 0; top -= BAND) {
        if (top >= reach)
            continue;
        TILE_UNROLL for (int k = smaller(top + BAND, N) - 1; k >= larger(top, 1); --k) {
            auto known = detail::column_at(x, k);
            for_held<1, N, WIDTH>([&](int, int first) {
                Packet<float, WIDTH> part = lower[first / WIDTH][k][own];
                for_held<N, 1>([&](int r, int) {
                    TILE_UNROLL for (int c = first; c < first + WIDTH; ++c) {
                        if (col_step(c) < k)
                            x.held[r][c] = fmaf(-known.held[r][0], part.element[c - first], x.held[r][c]);
                    }
                });
            });
        }
    }
    return x;
}

} // namespace tile
