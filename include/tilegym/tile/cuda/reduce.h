// Reductions: within a thread, then a warp, then the block or cluster. Every thread that holds a copy of a
// result gets the same bits.
#pragma once
#include <tilegym/tile/cuda/exchange.h>
#include <tilegym/tile/cuda/verdict.h>

namespace tile {

struct FoldSum {
    template <class T> TILE_FN T operator()(T a, T b) const { return a + b; }
};
struct FoldMax {
    template <class T> TILE_FN T operator()(T a, T b) const { return scalar::max(a, b); }
};
struct FoldMin {
    template <class T> TILE_FN T operator()(T a, T b) const { return scalar::min(a, b); }
};

// One instruction folds a whole warp's 32-bit integers.
#ifdef TILE_PORTABLE
template <int LANES, class T> constexpr bool has_redux = false;
#else
template <int LANES, class T> constexpr bool has_redux = LANES == 32 && (same<T, int> || same<T, unsigned>);
#endif

template <int LANES, class T, class F> TILE_FN T fold_lanes(T value, F combine) {
    if constexpr (!has_redux<LANES, T>) {
        TILE_UNROLL for (int gap = LANES / 2; gap > 0; gap /= 2) {
            value = combine(value, T(__shfl_xor_sync(ALL_LANES, value, gap)));
        }
        return value;
    } else if constexpr (same<F, FoldSum>) {
        return __reduce_add_sync(ALL_LANES, value);
    } else {
        return same<F, FoldMax> ? __reduce_max_sync(ALL_LANES, value) : __reduce_min_sync(ALL_LANES, value);
    }
}

// Pairwise, for short dependency chains and small rounding errors.
template <int COUNT, class T, class F> TILE_FN T fold(const T *values, F combine) {
    if constexpr (COUNT == 1)
        return values[0];
    else
        return combine(fold<COUNT / 2>(values, combine),
                       fold<COUNT - COUNT / 2>(values + COUNT / 2, combine));
}

template <int COUNT, class T, class F> TILE_FN T fold_warps(const T *partials, T neutral, F combine) {
    if constexpr (COUNT <= 8) {
        return fold<COUNT>(partials, combine);
    } else {
        T value = neutral;
        TILE_UNROLL for (int first = 0; first < COUNT; first += 32) {
            value = combine(value, first + lane() < COUNT ? partials[first + lane()] : neutral);
        }
        return fold_lanes<32>(value, combine);
    }
}

template <class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, ROWS, 1> reduce_rows(Tile<T, ROWS, COLS> tile, T neutral, F combine) {
    if constexpr (COLS == 1) {
        return tile;
    } else {
        if (is_producer())
            return {};
        if constexpr (COLS % MAP_COLS != 0)
            for_held<ROWS, COLS>(
                [&](int r, int c) { tile.held[r][c] = has_col<COLS>(c) ? tile.held[r][c] : neutral; });
        Tile<T, ROWS, 1> result;
        for_held<ROWS, 1>([&](int r, int) {
            T own = fold<Tile<T, ROWS, COLS>::HELD_COLS>(tile.held[r], combine);
            result.held[r][0] = fold_lanes<ROW_LANES>(own, combine);
        });
        if constexpr (THREAD_COLS > 32)
            share_along_rows<T, Tile<T, ROWS, 1>::HELD_ROWS>([&](int r) { return result.held[r][0]; },
                                                             [&](int r, const T *partials) {
                                                                 result.held[r][0] = fold_warps<ROW_WARPS>(
                                                                     partials, neutral, combine);
                                                             });
        return result;
    }
}

template <class T, int ROWS, int COLS, class F>
TILE_FN Tile<T, 1, COLS> reduce_cols(const Tile<T, ROWS, COLS> &tile, T neutral, F combine) {
    Tile<T, 1, COLS> result = {};
    if (is_producer())
        return result;
    T *own = result.held[0];
    for_held<ROWS, COLS>([&](int r, int c) {
        T value = has_row<ROWS>(r) ? tile.held[r][c] : neutral;
        own[c] = r == 0 ? value : combine(own[c], value);
    });
    if constexpr (ROWS > 1) {
        TILE_UNROLL for (int gap = ROW_LANES; gap < 32; gap *= 2) {
            for_held<1, COLS>(
                [&](int, int c) { own[c] = combine(own[c], T(__shfl_xor_sync(ALL_LANES, own[c], gap))); });
        }
        if constexpr (WARP_BANDS > 1)
            share_down_columns<T, Tile<T, 1, COLS>::HELD_COLS>(
                [&](int c) { return own[c]; },
                [&](int c, int band, T partial) { own[c] = band == 0 ? partial : combine(own[c], partial); });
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
    return reduce_rows(tile, T(0), FoldSum());
}
template <class T, int ROWS, int COLS> TILE_FN auto row_max(const Tile<T, ROWS, COLS> &tile) {
    return reduce_rows(tile, neutral_for<T>(true), FoldMax());
}
template <class T, int ROWS, int COLS> TILE_FN auto row_min(const Tile<T, ROWS, COLS> &tile) {
    return reduce_rows(tile, neutral_for<T>(false), FoldMin());
}
template <class T, int ROWS, int COLS> TILE_FN auto col_sum(const Tile<T, ROWS, COLS> &tile) {
    return reduce_cols(tile, T(0), FoldSum());
}
template <class T, int ROWS, int COLS> TILE_FN auto col_max(const Tile<T, ROWS, COLS> &tile) {
    return reduce_cols(tile, neutral_for<T>(true), FoldMax());
}
template <class T, int ROWS, int COLS> TILE_FN auto col_min(const Tile<T, ROWS, COLS> &tile) {
    return reduce_cols(tile, neutral_for<T>(false), FoldMin());
}

// The same in every thread, so it may choose between branches that have barriers.
template <int ROWS, int COLS> TILE_FN bool any(const Tile<bool, ROWS, COLS> &mask) {
    auto rows = row_max(cast<int>(mask));
#if !defined(TILE_PORTABLE) && !TILE_PRODUCER_THREADS // One barrier, where col_max takes two.
    if constexpr (ROWS > 1 && THREAD_ROWS > 1) {
        int own = 0;
        for_held<ROWS, 1>([&](int r, int) { own |= has_row<ROWS>(r) ? rows.held[r][0] : 0; });
        return __syncthreads_or(own);
    }
#endif
    return inner::agreed(col_max(rows).held[0][0]);
}

} // namespace tile
