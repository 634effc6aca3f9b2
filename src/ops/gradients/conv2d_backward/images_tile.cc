// A slice of `phases` has one phase's pixels of every image: see images.c. Each block makes N channels of M
// of them, and each step takes K filters under one of the phase's taps.
#include <tilegym/tile/multiply_rows.h>
using namespace tile;

// Along one axis: `count` taps meet a phase, from `first` on. Under that one, the phase begins at grad's
// pixel `start`.
struct Taps {
    int first, count, start;
};

TILE_FN Taps taps_of_phase(int phase, int taps, int stride, int padding, int dilation, int period) {
    int first = 0, end = taps < period ? taps : period;
    while (first < end && (phase + padding - first * dilation) % stride != 0)
        ++first;
    int count = first < end ? (taps - first + period - 1) / period : 0;
    int start = first < end ? (phase + padding - first * dilation) / stride : 0;
    return {first, count, start};
}

template <int M, int N, int K>
TILE_FN void conv2d_phases(View grad, View w, View phases, Index height, Index width, Index phase_height,
                           Index phase_width, Index phases_across, Index stride, Index padding,
                           Index dilation, Index period, Index taps_down, Index taps_across) {
    auto [i, j] = place<M, N>(phases);
    Taps down = taps_of_phase(int(bid(1)) / int(phases_across), int(taps_down), int(stride), int(padding),
                              int(dilation), int(period));
    Taps across = taps_of_phase(int(bid(1)) % int(phases_across), int(taps_across), int(stride), int(padding),
                                int(dilation), int(period));
    unsigned pixels_per_tap = unsigned(dilation) / (unsigned(stride) / unsigned(period));
    unsigned taps = unsigned(down.count * across.count), per_line = unsigned(across.count);

    auto pixel = cast<int>(min(row_indices<M>(i), phases.rows - 1));
    auto line = pixel / int(phase_width);
    // Unsigned, since they may wrap where a tap lies outside the image.
    auto top = cast<unsigned>(line % int(phase_height) + down.start);
    auto left = cast<unsigned>(pixel % int(phase_width) + across.start);
    auto corner = (cast<unsigned>(line / int(phase_height) * int(height)) + top) * unsigned(width) + left;

    auto pixels_at = [=](Index k) {
        unsigned tap = unsigned(k) % taps, above = tap / per_line * pixels_per_tap,
                 beside = tap % per_line * pixels_per_tap;
        auto is_inside = (top - above < unsigned(height)) & (left - beside < unsigned(width));
        return select(is_inside, cast<int>(corner - (above * unsigned(width) + beside)), -1);
    };
    auto filters_at = [=](Index k) { return Index(unsigned(k) / taps); };
    auto channels_at = [=, j = j, first = down.first * int(taps_across) + across.first](Index k) {
        unsigned tap = unsigned(k) % taps, later = tap / per_line * unsigned(taps_across) + tap % per_line;
        return Pick{unsigned(first) + later * unsigned(period), j, filters_at(k)};
    };
    store(phases, i, j,
          multiply_rows<M, N>(tiles<K>(grad.cols) * taps, gathered<M, K>(grad, pixels_at, filters_at),
                              picked<N, K>(w, channels_at)));
}
TILE_EXPORT(conv2d_phases, 128, 64, 64);
