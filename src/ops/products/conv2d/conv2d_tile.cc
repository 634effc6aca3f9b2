// A convolution as a product: a row of `x` or `y` is a pixel, and a slice of `w` is one tap of every filter.
// Each block makes N channels of M pixels, and each step takes K channels under one tap. The taps change
// fastest, since they read nearly the same pixels.
#include <tilegym/tile/multiply_rows.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void conv2d(View x, View w, View y, View bias, Index height, Index width, Index out_height,
                    Index out_width, Index stride, Index padding, Index dilation, Const taps_down,
                    Const taps_across) {
    auto [i, j] = place<M, N>(y);
    auto pixel = cast<int>(min(row_indices<M>(i), y.rows - 1));
    auto line = pixel / int(out_width);
    auto top = line % int(out_height) * int(stride) - int(padding);
    auto left = pixel % int(out_width) * int(stride) - int(padding);
    // Unsigned, since it may wrap where a tap lies outside the image.
    auto corner =
        cast<unsigned>(line / int(out_height) * int(height) + top) * unsigned(width) + cast<unsigned>(left);
    unsigned taps = unsigned(taps_down * taps_across);

    auto pixels_at = [=](Index k) {
        unsigned tap = unsigned(k) % taps, below = tap / taps_across * unsigned(dilation),
                 beside = tap % taps_across * unsigned(dilation);
        auto is_inside = (cast<unsigned>(top) + below < unsigned(height)) &
                         (cast<unsigned>(left) + beside < unsigned(width));
        return select(is_inside, cast<int>(corner + (below * unsigned(width) + beside)), -1);
    };
    auto channels_at = [=](Index k) { return Index(unsigned(k) / taps); };
    auto filters_at = [=, j = j](Index k) { return Pick{unsigned(k) % taps, j, channels_at(k)}; };
    auto sum = multiply_rows<M, N>(tiles<K>(x.cols) * taps, gathered<M, K>(x, pixels_at, channels_at),
                                   picked<N, K>(w, filters_at));
    store(y, i, j, bias ? sum + load<1, N>(bias, 0, j) : sum);
}
TILE_EXPORT(conv2d, 128, 64, 64);
