// Row reductions in two steps, so that a loop needs no barrier. A part is an R x 1 tile that covers only some
// of each row's columns: on cuda, those of one thread. Until it is joined, it may only be used element by
// element.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {

#ifdef TILE_TARGET_CUDA

template <int ROWS, int COLS> TILE_FN auto part_sum(const Tile<float, ROWS, COLS> &tile) {
    static_assert(COLS > 1, "a single column has no parts");
    // In a few chains, since each addition can then be fused with a product.
    constexpr int CHAINS = smaller(Tile<float, ROWS, COLS>::HELD_COLS, 4);
    float sums[Tile<float, ROWS, COLS>::HELD_ROWS][CHAINS] = {};
    for_held<ROWS, COLS>([&](int r, int c) {
        float value = has_col<COLS>(c) ? tile.held[r][c] : 0.0f;
        sums[r][c % CHAINS] = c < CHAINS ? value : sums[r][c % CHAINS] + value;
    });
    Tile<float, ROWS, 1> part;
    for_held<ROWS, 1>([&](int r, int) { part.held[r][0] = fold<CHAINS>(sums[r], FoldSum()); });
    return part;
}
template <int ROWS, int COLS> TILE_FN auto part_max(const Tile<float, ROWS, COLS> &tile) {
    static_assert(COLS > 1, "a single column has no parts");
    auto part = full<ROWS, 1>(nan_value);
    for_held<ROWS, COLS>([&](int r, int c) {
        float value = has_col<COLS>(c) ? tile.held[r][c] : nan_value;
        part.held[r][0] = c == 0 ? value : fmaxf(part.held[r][0], value);
    });
    return part;
}

template <int ROWS, class F, class... Rest>
TILE_FN void join_parts(float neutral, F combine, Tile<float, ROWS, 1> &first, Rest &...rest) {
    if (is_producer())
        return;
    constexpr int HELD = Tile<float, ROWS, 1>::HELD_ROWS, COUNT = HELD * (1 + sizeof...(Rest));
    Tile<float, ROWS, 1> *parts[] = {&first, &rest...};
    auto own = [&](int n) -> float & { return parts[n / HELD]->held[n % HELD][0]; };
    TILE_UNROLL for (int n = 0; n < COUNT; ++n) own(n) = fold_lanes<ROW_LANES>(own(n), combine);
    if constexpr (THREAD_COLS > 32)
        share_along_rows<float, COUNT>(
            own, [&](int n, const float *warps) { own(n) = fold_warps<ROW_WARPS>(warps, neutral, combine); });
}

// Turns each part into its rows' whole. All share one barrier.
template <class... Parts> TILE_FN void join_sums(Parts &...parts) { join_parts(0.0f, FoldSum(), parts...); }
template <class... Parts> TILE_FN void join_maxima(Parts &...parts) {
    join_parts(nan_value, FoldMax(), parts...);
}

#else

TILE_FN auto part_sum(const auto &tile) { return row_sum(tile); }
TILE_FN auto part_max(const auto &tile) { return row_max(tile); }
template <class... Parts> TILE_FN void join_sums(Parts &...) {}
template <class... Parts> TILE_FN void join_maxima(Parts &...) {}

#endif

} // namespace tile
