// What the hopper attention kernels do to a tile of scores, in the fewest instructions.
#pragma once
#include "attention/fmha/notes_tile.h"
#include <tilegym/hopper/hopper.h>

namespace attention {
using namespace tile::hopper;
using inner::uniform;

// The part of a Band that lies in some rows and one tile of columns, in 32 bits. Row r of the rows has the
// tile's columns from r + from up to r + to, of those below `cols`.
struct Edges {
    int from, to, cols;

    TILE_FN Edges after(int passed) const { return {from - passed, to - passed, cols - passed}; }
};

TILE_FN Edges uniform(Edges edges) { return {uniform(edges.from), uniform(edges.to), uniform(edges.cols)}; }

TILE_FN Edges edges_of(Band band, Index top) {
    constexpr Index FAR = 1 << 30;
    return {int(clamp(top + band.from, -FAR, FAR)), int(clamp(top + band.to, -FAR, FAR)), int(band.cols)};
}

// Sets what lies outside the edges to `filler`, checking only the sides that are named. With LEFT, that
// includes the rows from `rows` on. Most tiles touch no edge.
template <bool LEFT, bool RIGHT, int M, int N>
TILE_FN void hide_outside(Tile<float, M, N> &scores, Edges edges, float filler, int rows = M) {
    if (rows < M || (LEFT && edges.from + M > 1) || (RIGHT && smaller(edges.to, edges.cols) < N)) {
        for_held<M, N>([&](int r, int c) {
            int row = first_row<M>() + row_step(r);
            int from = rows >= M || row < rows ? row + edges.from - first_col<N>() : N,
                to = smaller(row + edges.to, edges.cols) - first_col<N>();
            if ((LEFT && col_step(c) < from) || (RIGHT && col_step(c) >= to))
                scores.held[r][c] = filler;
        });
        pin(scores);
    }
}

// Zeroes the lines of a stage from `lines` on, which the copy engine may have filled with NaN from beyond a
// sequence.
template <class S> TILE_FN void trim_lines(const S &stage, int lines) {
    if (lines < S::LINES) {
        zero_lines(stage, larger(lines, 0), threadIdx.x, THREADS);
        sync_consumers();
    }
}

} // namespace attention
