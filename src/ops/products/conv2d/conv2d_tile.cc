#include <tilegym/tile/convolve.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void conv2d(View x, View w, View y, View bias, Index height, Index width, Index out_height,
                    Index out_width, Index stride, Index padding, Index dilation, Const taps_down,
                    Const taps_across) {
    Windows windows{height, width, out_height, out_width, stride, padding, dilation, taps_down, taps_across};
    convolve<M, N, K>(x, w, y, windows, [=](auto sums, auto at) {
        if (bias)
            sums = sums + load_row(bias, at);
        return sums;
    });
}
TILE_EXPORT(conv2d, 128, 64, 64);
