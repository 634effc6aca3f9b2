// Scans. An element depends only on those before it, so what threads hold past a tile's edge does no harm.
#pragma once
#include <tilegym/tile/cuda/reduce.h>

namespace tile {

// This lane's place among each WIDTH lanes, and the value of the lane `gap` places earlier. With BACKWARDS,
// the last lane comes first.
template <int WIDTH, bool BACKWARDS> TILE_FN int place_of_lane() {
    return BACKWARDS ? WIDTH - 1 - lane() % WIDTH : lane() % WIDTH;
}
template <int WIDTH, bool BACKWARDS, class T> TILE_FN T from_earlier_lane(T value, int gap) {
    return BACKWARDS ? __shfl_down_sync(ALL_LANES, value, gap, WIDTH)
                     : __shfl_up_sync(ALL_LANES, value, gap, WIDTH);
}

// Scans over lanes that lie STRIDE apart, within each WIDTH lanes.
template <int STRIDE, int WIDTH, bool BACKWARDS = false, class T, class F>
TILE_FN T scan_lanes(T value, F combine) {
    TILE_UNROLL for (int gap = STRIDE; gap < WIDTH; gap *= 2) {
        T earlier = from_earlier_lane<WIDTH, BACKWARDS>(value, gap);
        value = place_of_lane<WIDTH, BACKWARDS>() >= gap ? T(combine(earlier, value)) : value;
    }
    return value;
}

// Each repeat of the thread map is scanned within the thread and then the warp. The warps' totals carry on.
// BACKWARDS reverses the order of the threads, but not that of each one's elements.
template <bool BACKWARDS, class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, ROWS, COLS> scan_rows(Tile<T, ROWS, COLS> tile, F combine) {
    if constexpr (COLS > 1) {
        if (is_producer())
            return {};
        constexpr int REPEATS = Tile<T, ROWS, COLS>::HELD_COLS / RUN,
                      COUNT = Tile<T, ROWS, COLS>::HELD_ROWS * REPEATS;
        auto run = [&](int n) { return &tile.held[n / REPEATS][n % REPEATS * RUN]; };
        auto prepend = [&](int n, bool has_any, T earlier) {
            TILE_UNROLL for (int c = 0; c < RUN; ++c) run(n)[c] =
                has_any ? T(combine(earlier, run(n)[c])) : run(n)[c];
        };
        T totals[COUNT], carry = {};
        TILE_UNROLL for (int n = 0; n < COUNT; ++n) {
            TILE_UNROLL for (int c = 1; c < RUN; ++c) run(n)[c] = combine(run(n)[c - 1], run(n)[c]);
            T so_far = scan_lanes<1, ROW_LANES, BACKWARDS>(run(n)[RUN - 1], combine);
            prepend(n, place_of_lane<ROW_LANES, BACKWARDS>() > 0,
                    from_earlier_lane<ROW_LANES, BACKWARDS>(so_far, 1));
            totals[n] = __shfl_sync(ALL_LANES, so_far, BACKWARDS ? 0 : ROW_LANES - 1, ROW_LANES);
        }
        auto in_order = [](int warp) { return BACKWARDS ? ROW_WARPS - 1 - warp : warp; };
        auto carry_on = [&](int n, const T *warps) {
            int own = in_order(thread_col() / ROW_LANES);
            T earlier = carry;
            carry = n % REPEATS == 0 ? warps[in_order(0)] : T(combine(carry, warps[in_order(0)]));
#pragma unroll 8
            for (int warp = 1; warp < ROW_WARPS; ++warp) {
                earlier = warp == own ? carry : earlier;
                carry = combine(carry, warps[in_order(warp)]);
            }
            prepend(n, n % REPEATS > 0 || own > 0, earlier);
        };
        // The same with a lane for each warp. It groups the terms otherwise, which would change a float's
        // bits.
        auto carry_on_in_lanes = [&](int n, const T *warps) {
            int own = thread_col() / ROW_LANES;
            T earlier = carry;
            TILE_UNROLL for (int first = 0; first < ROW_WARPS; first += 32) {
                T so_far = scan_lanes<1, 32>(warps[smaller(first + lane(), ROW_WARPS - 1)], combine);
                so_far = first > 0 || n % REPEATS > 0 ? T(combine(carry, so_far)) : so_far;
                T before = __shfl_sync(ALL_LANES, so_far, (own - 1) & 31);
                earlier = unsigned(own - 1 - first) < 32 ? before : earlier;
                carry = __shfl_sync(ALL_LANES, so_far, smaller(31, ROW_WARPS - 1 - first));
            }
            prepend(n, n % REPEATS > 0 || own > 0, earlier);
        };
        if constexpr (COLS <= RUN * ROW_LANES) { // the first warp has the whole row
        } else if constexpr (ROW_WARPS > 8 && !same<T, float>) {
            share_along_rows<T, COUNT>([&](int n) { return totals[n]; }, carry_on_in_lanes);
        } else if constexpr (ROW_WARPS > 1) {
            share_along_rows<T, COUNT>([&](int n) { return totals[n]; }, carry_on);
        } else {
            TILE_UNROLL for (int n = 0; n < COUNT; ++n) carry_on(n, &totals[n]);
        }
    }
    return tile;
}

template <class X, class F> TILE_FN X row_scan(const X &tile, F combine) {
    return scan_rows<false>(tile, combine);
}

// The same down the columns. In each repeat, a warp holds DEPTH of its threads' rows, which are neighbours.
template <class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, ROWS, COLS> col_scan(Tile<T, ROWS, COLS> tile, F combine) {
    if constexpr (ROWS > 1) {
        if (is_producer())
            return {};
        constexpr int DEPTH = MAP_ROWS / THREAD_ROWS, HELD = Tile<T, ROWS, COLS>::HELD_COLS;
        auto lowest = [](T value) -> T {
            return ROW_LANES == 32 ? value
                                   : __shfl_sync(ALL_LANES, value, 32 - ROW_LANES + lane() % ROW_LANES);
        };
        for_held<ROWS, COLS>([&](int r, int c) {
            T value = scan_lanes<ROW_LANES, 32>(tile.held[r][c], combine);
            tile.held[r][c] = r % DEPTH > 0 ? T(combine(lowest(tile.held[r - r % DEPTH][c]), value)) : value;
        });
        T carry[HELD] = {}, earlier[HELD] = {};
        TILE_UNROLL for (int top = 0; top < Tile<T, ROWS, COLS>::HELD_ROWS; top += DEPTH) {
            auto total = [&](int c) { return tile.held[top + DEPTH - 1][c]; };
            auto carry_on = [&](int c, int band, T value) {
                earlier[c] = band == 0 || band == warp_band() ? carry[c] : earlier[c];
                carry[c] = top == 0 && band == 0 ? value : T(combine(carry[c], value));
            };
            if constexpr (WARP_BANDS > 1)
                share_down_columns<T, HELD>(total, carry_on);
            else
                for_held<1, COLS>([&](int, int c) { carry_on(c, 0, lowest(total(c))); });
            TILE_UNROLL for (int r = top; r < top + DEPTH; ++r) {
                for_held<1, COLS>([&](int, int c) {
                    T &value = tile.held[r][c];
                    value = top > 0 || warp_band() > 0 ? T(combine(earlier[c], value)) : value;
                });
            }
        }
    }
    return tile;
}

template <class X> TILE_FN X row_cumsum(const X &tile) { return row_scan(tile, FoldSum()); }
// As row_cumsum, in the other direction. What threads hold past the tile's edge would count here.
template <class T, int ROWS, int COLS>
TILE_FN Tile<T, ROWS, COLS> row_cumsum_from_end(Tile<T, ROWS, COLS> tile) {
    if constexpr (COLS > 1) {
        constexpr int LAST = Tile<T, ROWS, COLS>::HELD_COLS - 1;
        Tile<T, ROWS, COLS> mirrored;
        for_held<ROWS, COLS>(
            [&](int r, int c) { mirrored.held[r][LAST - c] = has_col<COLS>(c) ? tile.held[r][c] : T(0); });
        mirrored = scan_rows<true>(mirrored, FoldSum());
        for_held<ROWS, COLS>([&](int r, int c) { tile.held[r][c] = mirrored.held[r][LAST - c]; });
    }
    return tile;
}
template <class X> TILE_FN X col_cumsum(const X &tile) { return col_scan(tile, FoldSum()); }

} // namespace tile
