// conv2d_phases where Hopper's copy engine walks grad's pixels. The sums go straight to their places in dx.
#pragma once
#include "gradients/conv2d_backward/phase_tile.h"

#include <tilegym/tile/loops/hopper/fed_product.h>

namespace tile {

// The four threads that share a row each come with a word of four 16-byte chunks, and leave with one chunk.
TILE_FN Packet<int, 4> own_chunk(unsigned (&words)[4]) {
    TILE_UNROLL for (int bit = 1; bit <= 2; bit *= 2) {
        bool is_upper = lane() & bit;
        TILE_UNROLL for (int n = 0; n < 4; ++n) {
            if (n & bit)
                continue;
            unsigned got = __shfl_xor_sync(~0u, is_upper ? words[n] : words[n + bit], bit);
            words[n] = is_upper ? got : words[n];
            words[n + bit] = is_upper ? words[n + bit] : got;
        }
    }
    return {int(words[0]), int(words[1]), int(words[2]), int(words[3])};
}

// Stores each row of `sum` to the j-th N columns of the row of dx that `rows` names, unless that is -1.
template <int M, int N, class Dx>
TILE_FN void store_to_rows(const Dx &dx, const Tile<int, M, 1> &rows, int j, const Tile<float, M, N> &sum) {
    int first = j * N + lane() % 4 * 8, cols = int(dx.cols) - first;
    TILE_UNROLL for (int r = 0; r < sum.HELD_ROWS; ++r) {
        auto *to = dx.at(rows.held[r][0], first);
        TILE_UNROLL for (int col = 0; col < N; col += 32) {
            unsigned words[4];
            TILE_UNROLL for (int n = 0; n < 4; ++n) words[n] = pack_pair<typename Dx::Element>(
                sum.held[r][col / 4 + 2 * n], sum.held[r][col / 4 + 2 * n + 1]);
            Packet<int, 4> chunk = own_chunk(words);
            if (rows.held[r][0] >= 0 && col < cols)
                *reinterpret_cast<Packet<int, 4> *>(to + col) = chunk;
        }
    }
}

// `w` is [taps, C, F], with contiguous columns.
template <int M, int N, int K, class Grad, class W>
TILE_FN void walk_phase(const Grad &grad, const W &w, const auto &dx, const Phase &phase, int nearest, int i,
                        int j) {
    using Pixels = SharedTile<typename Grad::Element, M, K, true>;
    using Channels = SharedTile<typename Grad::Element, K, N, true>;
    int line = i * M / phase.across.pixels;
    hopper::Corner corner{line / phase.down.pixels, line % phase.down.pixels + nearest,
                          i * M % phase.across.pixels + nearest};
    hopper::Wanted<decltype(Channels{}.transposed()), W> channels(tile_extent(w.rows, j * N, N), K);
    int filter = 0, down = 0, across = 0;
    auto fetch = [&](Pixels left, Channels right, hopper::Barrier &filled) {
        hopper::load_pixels(left.base, grad, filter, corner,
                            phase.down.start - nearest - down * phase.pixels_per_tap,
                            phase.across.start - nearest - across * phase.pixels_per_tap, filled);
        hopper::load_tile(right.transposed(), slice(w, slice_of_tap(phase, down, across)), j * N, filter,
                          filled, 0, 1, channels);
        across = across + 1 == phase.across.taps ? 0 : across + 1;
        down += across == 0;
        if (down == phase.down.taps)
            down = 0, filter += K;
    };
    auto put = [&](const Tile<float, M, N> &sum) { store_to_rows(dx, rows_of_dx<M>(phase, i), j, sum); };
    if (int steps = int(tiles<K>(grad.cols)) * phase.down.taps * phase.across.taps; steps > 0)
        hopper::fed_product<Pixels, Channels>(grad, steps, Pixels::MOVED_BYTES + channels.bytes(), fetch,
                                              put);
    else if constexpr (!Grad::FOR_PRODUCER)
        put(zeros<M, N>());
}

} // namespace tile
