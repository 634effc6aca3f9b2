// A slice of the launch makes one phase's pixels of every image: see images.c. Each block makes N channels of
// M of them, and each step takes K filters under one of the phase's taps.
#include "gradients/conv2d_backward/phase_tile.h"

#include <tilegym/tile/multiply_rows.h>
#if TILE_REPLAY
#include "gradients/conv2d_backward/walked_phase_tile.h"
#endif
using namespace tile;

template <int M, int N, int K>
TILE_FN Tile<float, M, N> gathered_phase(auto grad, auto w, Phase phase, int i, int j) {
    unsigned height = unsigned(phase.down.grad_pixels), width = unsigned(phase.across.grad_pixels);
    unsigned per_line = unsigned(phase.across.taps), taps = unsigned(phase.down.taps) * per_line;
    auto pixel = min(cast<int>(row_indices<M>(i)), phase.pixels - 1);
    auto line = pixel / phase.across.pixels;
    // Unsigned, since they may wrap where a tap lies outside the image.
    auto top = cast<unsigned>(line % phase.down.pixels + phase.down.start);
    auto left = cast<unsigned>(pixel % phase.across.pixels + phase.across.start);
    auto corner = (cast<unsigned>(line / phase.down.pixels) * height + top) * width + left;

    auto pixels_at = [=](Index k) {
        unsigned tap = unsigned(k) % taps, above = tap / per_line * unsigned(phase.pixels_per_tap),
                 beside = tap % per_line * unsigned(phase.pixels_per_tap);
        auto is_inside = (top - above < height) & (left - beside < width);
        return select(is_inside, cast<int>(corner - (above * width + beside)), -1);
    };
    auto filters_at = [=](Index k) { return Index(unsigned(k) / taps); };
    auto channels_at = [=](Index k) {
        unsigned tap = unsigned(k) % taps;
        return Pick{slice_of_tap(phase, int(tap / per_line), int(tap % per_line)), j, filters_at(k)};
    };
    return multiply_rows<M, N>(tiles<K>(grad.cols) * taps, gathered<M, K>(grad, pixels_at, filters_at),
                               picked<N, K>(w, channels_at));
}

// `phases` only gives the blocks their tiles. `nearest` is the least distance from a phase's pixel to one of
// grad's that it reads.
template <int M, int N, int K>
TILE_FN void conv2d_phases(View grad, View w, View phases, View dx, Index height, Index width,
                           Index grad_height, Index grad_width, Index stride, Index padding, Index dilation,
                           Index taps_down, Index taps_across, Index period, [[maybe_unused]] Index nearest) {
    Windows windows{height,  width,    grad_height, grad_width, stride,
                    padding, dilation, taps_down,   taps_across};
    Phase phase = phase_of(windows, int(period), int(phases.rows), int(bid(1)));
    int across = int(tiles<N>(phases.cols)), i = int(bid()) / across, j = int(bid()) % across;
#if TILE_REPLAY
    walk_phase<M, N, K>(grad, w, dx, phase, int(nearest), i, j);
#else
    auto sum = gathered_phase<M, N, K>(grad, w, phase, i, j);
    scatter(dx, cast<Index>(rows_of_dx<M>(phase, i)), col_indices<N>(j), sum);
#endif
}
TILE_EXPORT(conv2d_phases, 128, 64, 64);
