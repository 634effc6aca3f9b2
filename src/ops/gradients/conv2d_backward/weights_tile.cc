#include <tilegym/tile/tile.h>
using namespace tile;

// A panel is N channels under one tap. Each block makes three panels of M filters, which share their tiles of
// grad, from one part of grad's pixels, K at a time. `parts` has a slice for each tap of each part.
template <int M, int N, int K>
TILE_FN void conv2d_taps(View grad, View x, View parts, Index part_steps, Index height, Index width,
                         Index out_height, Index out_width, Index stride, Index padding, Index dilation,
                         Index taps, Index taps_across) {
    auto down_filters = unsigned(tiles<M>(grad.cols));
    Index i = unsigned(bid()) % down_filters;
    unsigned panel = unsigned(bid()) / down_filters * 3;
    auto under = [=](unsigned own) {
        int tap = int(own % unsigned(taps));
        int top = tap / int(taps_across) * int(dilation) - int(padding),
            left = tap % int(taps_across) * int(dilation) - int(padding);
        auto pixels_at = [=, count = int(grad.rows)](Index k) {
            auto pixel = cast<unsigned>(row_indices<K>(k));
            auto line = pixel / unsigned(out_width);
            // Unsigned, since they may wrap where a tap lies outside the image.
            auto row = line % unsigned(out_height) * unsigned(stride) + unsigned(top);
            auto col = pixel % unsigned(out_width) * unsigned(stride) + unsigned(left);
            auto is_inside = (pixel < unsigned(count)) & (row < unsigned(height)) & (col < unsigned(width));
            return select(
                is_inside,
                cast<int>((line / unsigned(out_height) * unsigned(height) + row) * unsigned(width) + col),
                -1);
        };
        return gathered<K, N>(x, pixels_at, [j = Index(own / unsigned(taps))](Index) { return j; });
    };
    Index first = bid(1) * part_steps, last = first + part_steps;
    auto one = zeros<M, N>(), two = zeros<M, N>(), three = zeros<M, N>();
    staged(
        first, last < tiles<K>(grad.rows) ? last : tiles<K>(grad.rows), down<K, M>(grad, i), under(panel),
        under(panel + 1), under(panel + 2),
        [&](Index, const auto &grad_tile, const auto &for_one, const auto &for_two, const auto &for_three) {
            one = mma(transpose(grad_tile), for_one, one);
            two = mma(transpose(grad_tile), for_two, two);
            three = mma(transpose(grad_tile), for_three, three);
        });
    // Panels past the last lie beyond the channels, and are dropped.
    auto put = [=](unsigned own, const auto &sum) {
        store(slice(parts, bid(1) * taps + own % unsigned(taps)), i, own / unsigned(taps), sum);
    };
    put(panel, one);
    put(panel + 1, two);
    put(panel + 2, three);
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
