// Which pixels of dx belong to a phase, and which taps and pixels of grad they meet. See images.c.
#pragma once
#include <tilegym/tile/loops/windows.h>

namespace tile {

// The phase has `pixels` along this axis, from dx's `first_pixel` on; the last may lie outside dx. It meets
// `taps` taps, from `first_tap` on. Under that one, it begins at grad's pixel `start`.
struct PhaseAxis {
    int dx_pixels, grad_pixels, first_pixel, pixels, first_tap, taps, start;
};

// Its taps lie `period` apart, and each reads grad `pixels_per_tap` before the last.
struct Phase {
    PhaseAxis down, across;
    int pixels, stride, period, pixels_per_tap, taps_across;
};

TILE_FN PhaseAxis phase_axis(Windows windows, int period, int pixel, int side, int grad_side, int taps) {
    int stride = int(windows.stride), dilation = int(windows.dilation), padded = pixel + int(windows.padding);
    int first = 0, end = taps < period ? taps : period;
    while (first < end && (padded - first * dilation) % stride != 0)
        ++first;
    int count = first < end ? (taps - first + period - 1) / period : 0;
    int start = first < end ? (padded - first * dilation) / stride : 0;
    return {side, grad_side, pixel, (side + stride - 1) / stride, first, count, start};
}

// They are numbered from the last, which has the most taps under the usual padding. Short jobs then end the
// launch.
TILE_FN Phase phase_of(Windows windows, int period, int pixels, int number) {
    int stride = int(windows.stride), height = int(windows.height), width = int(windows.width);
    int rows = stride < height ? stride : height, cols = stride < width ? stride : width;
    PhaseAxis down = phase_axis(windows, period, rows - 1 - number / cols, height, int(windows.out_height),
                                int(windows.taps_down));
    PhaseAxis across = phase_axis(windows, period, cols - 1 - number % cols, width, int(windows.out_width),
                                  int(windows.taps_across));
    int pixels_per_tap = int(windows.dilation) / (stride / period);
    return {down, across, pixels, stride, period, pixels_per_tap, int(windows.taps_across)};
}

TILE_FN int slice_of_tap(Phase phase, int down, int across) {
    return (phase.down.first_tap + down * phase.period) * phase.taps_across + phase.across.first_tap +
           across * phase.period;
}

// Where the i-th M of the phase's pixels lie in dx, or -1.
template <int M> TILE_FN auto rows_of_dx(Phase phase, int i) {
    unsigned rows = unsigned(phase.down.pixels), cols = unsigned(phase.across.pixels);
    unsigned height = unsigned(phase.down.dx_pixels), width = unsigned(phase.across.dx_pixels);
    auto pixel = cast<unsigned>(row_indices<M>(i));
    auto line = pixel / cols;
    auto row = line % rows * unsigned(phase.stride) + unsigned(phase.down.first_pixel);
    auto col = pixel % cols * unsigned(phase.stride) + unsigned(phase.across.first_pixel);
    auto is_inside = (pixel < unsigned(phase.pixels)) & (row < height) & (col < width);
    return select(is_inside, cast<int>((line / rows * height + row) * width + col), -1);
}

} // namespace tile
