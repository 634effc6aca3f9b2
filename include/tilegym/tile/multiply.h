// A matrix product whose loop is the library's, and whose last step is the author's. See tg_plan_multiply.
#pragma once
#include <tilegym/tile/loops/block_scales.h>
#include <tilegym/tile/loops/patch.h>
#if TILE_REPLAY
#include <tilegym/tile/loops/hopper/multiply.h>
#endif
#if defined(TILE_TARGET_CUDA) && !TILE_HOPPER && TILE_MAP == TILE_MAP_MMA
#define TILE_MULTIPLIES_BY_WARPS 1
#include <tilegym/tile/loops/warp_product.h>
#endif
#if TILE_SUMS_IN_DOUBLES
#include <tilegym/tile/loops/hopper/double_product.h>
#endif

namespace tile {

namespace inner {

// number() says which tile of c. It is asked late, when there is time.
template <int M, int N, int K, class Scales>
TILE_FN void multiply_tile(auto a, auto b, auto c, auto number, auto finish, Scales scales) {
#if TILE_REPLAY
    using Fast = inner::Product<M, N, K, decltype(a), decltype(b)>;
    if constexpr (Fast::is_possible())
        Fast::run(a, b, c, number, finish, scales);
    else
#endif
    {
        auto [i, j] = place_in_bands<M, N>(c, number());
#if TILE_SUMS_IN_DOUBLES
        DoubleSum<M, N> wide;
        staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
               [&](Index, const auto &a_tile, const auto &b_tile) { wide.add_product(a_tile, b_tile); });
        auto sum = wide.rounded();
#else
        auto sum = zeros<M, N>();
        if constexpr (Scales::ARE_GIVEN) {
            constexpr int STEP = SCALED_BLOCK;
            staged(0, tiles<STEP>(a.cols), across<M, STEP>(a, i), down<STEP, N>(b, j),
                   [&, scales, row = i, col = j](Index k, const auto &a_tile, const auto &b_tile) {
                       auto scale = load<M, 1>(scales.of_a, row, k) * scales.template of_columns<N>(col, k);
                       sum += mma(a_tile, b_tile, zeros<M, N>()) * scale;
                   });
#ifdef TILE_MULTIPLIES_BY_WARPS
        } else if constexpr (WarpProduct<M, N, K, decltype(a), decltype(b)>::IS_POSSIBLE) {
            sum = WarpProduct<M, N, K, decltype(a), decltype(b)>::run(a, b, i, j);
#endif
        } else {
            staged(0, tiles<K>(a.cols), across<M, K>(a, i), down<K, N>(b, j),
                   [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
        }
#endif
        store(c, i, j, finish(sum, Patch<M, N>{i * M, j}));
    }
}

} // namespace inner

// Stores finish(sums, patch) to this block's M x N tile of c, where the sums are those of a times b, in steps
// of K. `finish` may be called on any parts of the tile, or on none of it, and must do nothing but give its
// value. `scales` may be the block_scales() of 8-bit operands.
template <int M, int N, int K, class Scales = inner::NoScales>
TILE_FN void multiply(auto a, auto b, auto c, auto finish, Scales scales = {}) {
#if TILE_REPLAY
    inner::multiply_tile<M, N, K>(
        a, b, c, [] { return inner::own_block(); }, finish, scales);
#else
    inner::multiply_tile<M, N, K>(
        a, b, c, [] { return bid(); }, finish, scales);
#endif
}

// For groups of rows: those from ends[e - 1] up to ends[e] of a multiply slice e of b, and the rest of c is
// zeros. Blocks count through the groups' tiles. A patch's rows count from the start of its group.
template <int M, int N, int K, class Scales = inner::NoScales>
TILE_FN void multiply_groups(auto a, auto b, auto c, auto ends, auto finish, Scales scales = {}) {
    Index passed = 0, top = 0, rows = 0, first_tile = 0; // of the last group that the search has passed
#if TILE_REPLAY
    Index *memo = c.pipeline->memo;
    passed = memo[0], top = memo[1], rows = memo[2], first_tile = memo[3];
#endif
    Index n = bid(), across = tiles<N>(c.cols);
    while (passed <= ends.cols + 1 && n >= first_tile + tiles<M>(rows) * across) {
        first_tile += tiles<M>(rows) * across;
        top += rows;
        Index end = passed < ends.cols ? element(ends, 0, passed) : c.rows;
        rows = end < top ? 0 : (end < c.rows ? end : c.rows) - top;
        ++passed;
    }
#if TILE_REPLAY
    memo[0] = passed, memo[1] = top, memo[2] = rows, memo[3] = first_tile;
#endif
    auto own = row_range(c, top, rows);
    if (passed <= ends.cols) {
        inner::multiply_tile<M, N, K>(
            row_range(a, top, rows), slice(b, passed - 1), own, [=] { return n - first_tile; }, finish,
            scales.of_group(top, rows, passed - 1));
    } else if (passed == ends.cols + 1) {
        constexpr int WIDTH = 32;
        auto [i, j] = place_in_bands<M, N>(own, n - first_tile);
        for (Index part = j * (N / WIDTH); part < (j + 1) * (N / WIDTH); ++part)
            store(own, i, part, zeros<M, WIDTH>());
    }
}

} // namespace tile
