// A 2-D convolution whose loop is the library's, and whose last step is the author's. See tg_plan_convolve.
#pragma once
#include <tilegym/tile/loops/patch.h>
#include <tilegym/tile/loops/windows.h>
#include <tilegym/tile/multiply_rows.h>
#if TILE_REPLAY
#include <tilegym/tile/loops/hopper/window_product.h>
#endif

namespace tile {
namespace inner {

template <int M, int N, int K>
TILE_FN Tile<float, M, N> gathered_convolution(auto x, auto w, Windows windows, Index pixels, Place at) {
    auto pixel = cast<int>(min(row_indices<M>(at.row), pixels - 1));
    auto line = pixel / int(windows.out_width);
    auto top = line % int(windows.out_height) * int(windows.stride) - int(windows.padding);
    auto left = pixel % int(windows.out_width) * int(windows.stride) - int(windows.padding);
    // Unsigned, since the corner may wrap where a tap lies outside the image.
    unsigned height = unsigned(windows.height), width = unsigned(windows.width);
    auto corner =
        cast<unsigned>(line / int(windows.out_height) * int(height) + top) * width + cast<unsigned>(left);
    unsigned across = unsigned(windows.taps_across), taps = unsigned(windows.taps_down) * across;

    auto pixels_at = [=, dilation = unsigned(windows.dilation)](Index k) {
        unsigned tap = unsigned(k) % taps, below = tap / across * dilation, beside = tap % across * dilation;
        auto is_inside = (cast<unsigned>(top) + below < height) & (cast<unsigned>(left) + beside < width);
        return select(is_inside, cast<int>(corner + (below * width + beside)), -1);
    };
    auto channels_at = [=](Index k) { return Index(unsigned(k) / taps); };
    auto filters_at = [=](Index k) { return Pick{unsigned(k) % taps, at.col, channels_at(k)}; };
    return multiply_rows<M, N>(tiles<K>(x.cols) * taps, gathered<M, K>(x, pixels_at, channels_at),
                               picked<N, K>(w, filters_at));
}

} // namespace inner

// Stores finish(sums, patch), as multiply() does, to N channels of M pixels of y. A row of x or y is a pixel,
// and a slice of w is one tap of every filter. Each step takes K channels under one tap. The taps change
// fastest, since they read nearly the same pixels.
template <int M, int N, int K> TILE_FN void convolve(auto x, auto w, auto y, Windows windows, auto finish) {
#if TILE_REPLAY
    inner::WindowProduct<M, N, K, decltype(x), decltype(w)>::run(x, w, y, windows, finish);
#else
    Place at = place<M, N>(y);
    auto sums = inner::gathered_convolution<M, N, K>(x, w, windows, y.rows, at);
    store(y, at.row, at.col, finish(sums, Patch<M, N>{at.row * M, at.col}));
#endif
}

} // namespace tile
