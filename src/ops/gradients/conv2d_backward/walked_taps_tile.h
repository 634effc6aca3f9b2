// conv2d_taps where Hopper's copy engine walks the windows. A block's panels lie side by side in a stage, and
// make one wide product.
#pragma once
#include <tilegym/tile/loops/hopper/fed_product.h>
#include <tilegym/tile/loops/windows.h>

namespace tile {

template <int M, int N, int K, int PANELS, class X, class Grad>
TILE_FN void walk_taps(const X &x, const Grad &grad, const Windows &windows, int i, unsigned panel, int first,
                       int last, auto put) {
    using Filters = SharedTile<typename X::Element, M, K, false>;
    using Pixels = SharedTile<typename X::Element, K, PANELS * N, true>;
    static_assert(Pixels::PANELS == PANELS);
    unsigned across = unsigned(windows.taps_across), taps = unsigned(windows.taps_down) * across;
    int count = smaller(PANELS, int(tiles<N>(x.cols) * taps - panel));
    int channel[PANELS], below[PANELS], beside[PANELS];
    TILE_UNROLL for (int n = 0; n < PANELS; ++n) {
        unsigned tap = (panel + n) % taps;
        channel[n] = int((panel + n) / taps) * N;
        below[n] = int(tap / across) * int(windows.dilation);
        beside[n] = int(tap % across) * int(windows.dilation);
    }

    // Divisions in each step would hold the producer up.
    int height = int(windows.out_height), width = int(windows.out_width), pixel = first * K;
    auto place_of = [=](int n) { return hopper::Corner{n / width / height, n / width % height, n % width}; };
    hopper::Corner at = place_of(pixel), step = place_of(K);
    hopper::Wanted<decltype(Filters{}.transposed()), Grad> filters(K, tile_extent(grad.cols, i * M, M));
    auto fetch = [&](Filters left, Pixels right, hopper::Barrier &filled) {
        int stride = int(windows.stride), padding = int(windows.padding);
        hopper::Corner corner{at.image, at.row * stride - padding, at.col * stride - padding};
        TILE_UNROLL for (int n = 0; n < PANELS; ++n) {
            if (n < count)
                hopper::load_pixels(right.base + n * Pixels::PANEL_BYTES, x, channel[n], corner, below[n],
                                    beside[n], filled);
        }
        hopper::load_tile(left.transposed(), grad, pixel, i * M, filled, 0, 1, filters);
        pixel += K;
        at = {at.image + step.image, at.row + step.row, at.col + step.col};
        if (at.col >= width)
            at.col -= width, ++at.row;
        if (at.row >= height)
            at.row -= height, ++at.image;
    };
    hopper::fed_product<Filters, Pixels>(grad, last - first, filters.bytes() + count * Pixels::PANEL_BYTES,
                                         fetch, [&](const auto &sum) {
                                             TILE_UNROLL for (int n = 0; n < PANELS; ++n) {
                                                 if (n < count)
                                                     put(panel + n, inner::apart(hopper::columns<N>(sum, n)));
                                             }
                                         });
}

} // namespace tile
