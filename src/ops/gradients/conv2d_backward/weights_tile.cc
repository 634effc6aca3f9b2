#include <tilegym/tile/loops/windows.h>
#if TILE_REPLAY
#include "gradients/conv2d_backward/walked_taps_tile.h"
#endif
using namespace tile;

template <int M, int N, int K>
TILE_FN void gather_taps(auto x, auto grad, Windows windows, Index i, unsigned panel, Index first, Index last,
                         auto put) {
    Index taps = windows.taps_down * windows.taps_across;
    auto under = [=](unsigned own) {
        int tap = int(own % unsigned(taps));
        int top = tap / int(windows.taps_across) * int(windows.dilation) - int(windows.padding),
            left = tap % int(windows.taps_across) * int(windows.dilation) - int(windows.padding);
        auto pixels_at = [=, count = int(grad.rows)](Index k) {
            auto pixel = cast<unsigned>(row_indices<K>(k));
            auto line = pixel / unsigned(windows.out_width);
            // Unsigned, since they may wrap where a tap lies outside the image.
            auto row = line % unsigned(windows.out_height) * unsigned(windows.stride) + unsigned(top);
            auto col = pixel % unsigned(windows.out_width) * unsigned(windows.stride) + unsigned(left);
            auto is_inside = (pixel < unsigned(count)) & (row < unsigned(windows.height)) &
                             (col < unsigned(windows.width));
            return select(is_inside,
                          cast<int>((line / unsigned(windows.out_height) * unsigned(windows.height) + row) *
                                        unsigned(windows.width) +
                                    col),
                          -1);
        };
        return gathered<K, N>(x, pixels_at, [j = Index(own / unsigned(taps))](Index) { return j; });
    };
    auto one = zeros<M, N>(), two = zeros<M, N>(), three = zeros<M, N>();
    staged(
        first, last, down<K, M>(grad, i), under(panel), under(panel + 1), under(panel + 2),
        [&](Index, const auto &grad_tile, const auto &for_one, const auto &for_two, const auto &for_three) {
            one = mma(transpose(grad_tile), for_one, one);
            two = mma(transpose(grad_tile), for_two, two);
            three = mma(transpose(grad_tile), for_three, three);
        });
    // Panels past the last lie beyond the channels, and are dropped.
    put(panel, one);
    put(panel + 1, two);
    put(panel + 2, three);
}

// A panel is N channels under one tap. Each block makes three panels of M filters, which share their tiles of
// grad, from one part of grad's pixels, K at a time. `parts` has a slice for each tap of each part.
template <int M, int N, int K>
TILE_FN void conv2d_taps(View x, View grad, View parts, Index part_steps, Index height, Index width,
                         Index out_height, Index out_width, Index stride, Index padding, Index dilation,
                         Index taps_down, Index taps_across) {
    constexpr int PANELS = 3;
    Windows windows{height, width, out_height, out_width, stride, padding, dilation, taps_down, taps_across};
    auto down_filters = unsigned(tiles<M>(grad.cols)), taps = unsigned(taps_down * taps_across);
    Index i = unsigned(bid()) % down_filters;
    unsigned panel = unsigned(bid()) / down_filters * PANELS;
    Index first = bid(1) * part_steps, steps = tiles<K>(grad.rows);
    Index last = first + part_steps < steps ? first + part_steps : steps;
    auto put = [=](unsigned own, const auto &sum) {
        store(slice(parts, bid(1) * taps + own % taps), i, own / taps, sum);
    };
#if TILE_REPLAY
    if constexpr (requires { decltype(x)::IN_WINDOWS; })
        walk_taps<M, N, K, PANELS>(x, grad, windows, int(i), panel, int(first), int(last), put);
    else
#endif
        gather_taps<M, N, K>(x, grad, windows, i, panel, first, last, put);
}
TILE_EXPORT(conv2d_taps, 64, 32, 128);

// Block (j, p) sums the j-th COLS columns of part p of x's rows, into row p of `parts`.
template <int ROWS, int COLS> TILE_FN void partial_column_sums(View x, View parts, Index part_steps) {
    Index first = bid(1) * part_steps;
    auto total = zeros<ROWS, COLS>();
    for (Index i = first; i < first + part_steps; ++i)
        total += load<ROWS, COLS>(x, i, bid());
    store(parts, bid(1), bid(), col_sum(total));
}
TILE_EXPORT(partial_column_sums, 8, 128);
