// A convolution as a product: a row of `x` or `y` is a pixel, and a row of `w` is one tap of one filter. Each block
// makes N channels of M pixels, and each step takes K channels under one tap. The taps change fastest, since
// they read nearly the same pixels.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void conv2d(View x, View w, View bias, View y, Index height, Index width, Index out_height, Index out_width,
                    Index stride, Index padding, Index dilation, Const taps_down, Const taps_across) {
    auto [i, j] = place<M, N>(y);
    auto pixel = cast<int>(min(row_indices<M>(i), y.rows - 1));
    auto line = pixel / int(out_width);
    auto top = line % int(out_height) * int(stride) - int(padding);
    auto left = pixel % int(out_width) * int(stride) - int(padding);
    auto first_line = line / int(out_height) * int(height);
    unsigned taps = unsigned(taps_down * taps_across);
    auto first_taps = row_indices<N>(j) * Index(taps);

    auto pixels_at = [=](Index k) {
        int tap = int(unsigned(k) % taps);
        auto row = top + tap / taps_across * int(dilation), col = left + tap % taps_across * int(dilation);
        auto is_inside = (cast<unsigned>(row) < unsigned(height)) & (cast<unsigned>(col) < unsigned(width));
        return cast<Index>(select(is_inside, cast<int>(cast<unsigned>(first_line + row) * unsigned(width) + cast<unsigned>(col)), -1));
    };
    auto filters_at = [=](Index k) { return first_taps + Index(unsigned(k) % taps); };
    auto channels_at = [=](Index k) { return Index(unsigned(k) / taps); };
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(x.cols) * taps, gathered<M, K>(x, pixels_at, channels_at), gathered<N, K>(w, filters_at, channels_at),
           [&](Index, const auto &pixels, const auto &filters) { sum = mma(pixels, transpose(filters), sum); });
    store(y, i, j, bias ? sum + load<1, N>(bias, 0, j) : sum);
}
TILE_EXPORT(conv2d, 128, 64, 64);
