// The f32 sums of dq, which many blocks add to.
//
// They lie in the order in which they leave the tensor cores, so that a warp adds to one run of memory at a
// time: in blocks of 16 x 16, where a row has the four columns of each of its four lanes together.
#pragma once
#include "attention/fmha/notes_tile.h"

#include <tilegym/hopper/hopper.h>

namespace attention {
using namespace tile;

template <int D> TILE_FN Index dq_offset(Index row, int col) {
    return row / 16 * 16 * D + col / 16 * 256 + row % 16 * 16 + col % 8 / 2 * 4 + col / 8 % 2 * 2 + col % 2;
}

// Adds this warp's 16 rows of a tile to the sums that begin here.
template <int M> TILE_FN void add_to_sums(float *sums, const Tile<float, M, 64> &part) {
    for_held<M, 64, 4>([&](int r, int c) {
        const float *four = &part.held[r][c];
        asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(sums + lane() * 4 + dq_offset<64>(row_step(r), col_step(c))), "f"(four[0]),
                       "f"(four[1]), "f"(four[2]), "f"(four[3])
                     : "memory");
    });
}

} // namespace attention

// Before the main kernel, for ROWS queries: delta = grad.o, lse in base 2, and sums of zero. The last three
// are padded to whole tiles. Padding, and queries with no key, get an lse of inf, which makes their weights
// zero.
template <int ROWS, int D>
TILE_FN void fmha_prepare(View grad, View o, View lse, View delta, View exponents, View sums, View tops,
                          View logs, View trouble, float limit) {
    using namespace attention;
    auto products = load<ROWS, D>(grad, bid(), 0) * load<ROWS, D>(o, bid(), 0);
    auto own_lse = load<ROWS, 1>(lse, bid(), 0, inf);
    store(sums, bid(), 0, zeros<ROWS, D>());
    store(delta, bid(), 0, row_sum(products));
    store(exponents, bid(), 0, select(own_lse == -inf, inf, exponents_of(own_lse, limit)));
    start_notes<ROWS>(own_lse, tops, logs, trouble);
}

// After it.
template <int ROWS, int D> TILE_FN void fmha_round_dq(View sums, View dq, View trouble, float scale) {
    using namespace tile;
    Tile<float, ROWS, D> whole;
    for_held<ROWS, D, 2>([&](int r, int c) {
        Index at = attention::dq_offset<D>(bid() * ROWS + first_row<ROWS>() + row_step(r),
                                           first_col<D>() + col_step(c));
        auto pair = *reinterpret_cast<const Packet<float, 2> *>(sums.data + at);
        whole.held[r][c] = pair.get(0);
        whole.held[r][c + 1] = pair.get(1);
    });
    store(dq, bid(), 0, whole * scale);
    attention::note_trouble<ROWS>(trouble, whole);
}
