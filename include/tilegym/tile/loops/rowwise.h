// Steps of the library's own loops that a GPU's threads can take more cheaply than the language says them.
// Each keeps to the warp that holds a row.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile::inner {

// Whether this is the producer's instance of a kernel. Its work on tiles is dead code, but takes time to
// compile.
template <class V> constexpr bool only_fetches = requires { requires V::FOR_PRODUCER; };

#ifdef TILE_TARGET_CUDA

// Whether any flag is set, at least among the rows that this thread's warp holds. What depends on it must
// keep to those rows.
template <int M> TILE_FN bool some_row(const Tile<bool, M, 1> &flags) {
    bool own = false;
    for_held<M, 1>([&](int r, int) { own |= flags.held[r][0]; });
#ifdef TILE_PORTABLE
    return fold_lanes<32>(int(own), FoldMax());
#else
    return !is_producer() && __any_sync(ALL_LANES, own);
#endif
}

// A tile as mma will take it, to multiply a staged tile of the view. Until then that takes half the
// registers.
template <class V, int M, int N> TILE_FN auto as_factor(const V &, const Tile<float, M, N> &tile) {
    if constexpr (sizeof(typename V::Element) == 2)
        return Fragments<typename V::Element, M, N>(tile);
    else
        return tile;
}

// For stores that seldom run, which the copy engine's would only make slow to compile.
template <class V> TILE_FN auto plainly(const V &view) { return unmapped(view); }

// A number that is no greater than the view's rows. It takes half the registers if those fit an int, as they
// do for the copy engine.
template <class V> TILE_FN Index narrowed(const V &, Index number) {
    return V::MAPPED ? Index(int(number)) : number;
}

// Sums that become row_sum's through whole_sum. Until then they may be scaled, and added to each other.
template <int M, int N> TILE_FN Tile<float, M, 1> partial_sum(const Tile<float, M, N> &tile) {
    Tile<float, M, 1> sums;
    for_held<M, 1>([&](int r, int) {
        sums.held[r][0] =
            fold<Tile<float, M, N>::HELD_COLS>(tile.held[r], [](float a, float b) { return a + b; });
    });
    return sums;
}
template <int M> TILE_FN Tile<float, M, 1> whole_sum(const Tile<float, M, 1> &sums) {
    if (is_producer())
        return sums;
    return each([](float part) { return fold_lanes<4>(part, [](float a, float b) { return a + b; }); }, sums);
}

// Sets all but each row's columns from `from` up to `to` to -inf. Those are 0 to N.
template <int N, int M>
TILE_FN Tile<float, M, N> keep_between(Tile<float, M, N> tile, const Tile<int, M, 1> &from,
                                       const Tile<int, M, 1> &to) {
    // A bit for each of this thread's columns that lies before an edge. One instruction turns several into
    // predicates.
    auto before = [](int edge) {
        int reach = larger(edge - first_col<N>(), 0);
        return (1ull << reach / 8 * 2 + smaller(reach % 8, 2)) - 1;
    };
    static_assert(N < 256, "a tile of scores has under 256 columns");
    auto kept = each([&](int first, int end) { return before(end) & ~before(first); }, from, to);
    for_held<M, N>([&](int r, int c) {
        tile.held[r][c] = unsigned(kept.held[r][0] >> c / 32 * 32) & 1u << c % 32 ? tile.held[r][c] : -inf;
    });
    return tile;
}

#else

TILE_FN bool some_row(const auto &flags) { return any(flags); }
TILE_FN auto as_factor(const auto &, const auto &tile) { return tile; }
TILE_FN auto plainly(auto view) { return view; }
TILE_FN Index narrowed(const auto &, Index number) { return number; }
TILE_FN auto partial_sum(const auto &tile) { return row_sum(tile); }
TILE_FN auto whole_sum(const auto &sums) { return sums; }
template <int N> TILE_FN auto keep_between(const auto &tile, const auto &from, const auto &to) {
    auto cols = cast<int>(iota_cols<N>());
    return select((cols >= from) & (cols < to), tile, -inf);
}

#endif

} // namespace tile::inner
