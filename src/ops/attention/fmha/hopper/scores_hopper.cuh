// What the hopper attention kernels do to a tile of scores, in the fewest instructions.
#pragma once
#include "attention/fmha/notes_tile.h"
#include <tilegym/hopper/hopper.h>

namespace attention {
using namespace tile::hopper;
using inner::uniform;

// The part of a Band that lies in some rows and one tile of columns, in 32 bits. Row r of the rows has the
// tile's columns from r + from up to r + to, of those from `least` up to `cols`.
struct Edges {
    int from, to, least, cols;

    TILE_FN Edges after(int passed) const {
        return {from - passed, to - passed, least - passed, cols - passed};
    }
};

TILE_FN Edges uniform(Edges edges) {
    return {uniform(edges.from), uniform(edges.to), uniform(edges.least), uniform(edges.cols)};
}

TILE_FN Edges edges_of(Band band, Index top) {
    constexpr Index FAR = 1 << 30;
    return {int(clamp(top + band.from, -FAR, FAR)), int(clamp(top + band.to, -FAR, FAR)), 0, int(band.cols)};
}

// Zeroes what lies outside the edges, and the rows from `rows` on. Only packed sequences need `least`, and
// only they and windows the right edge. Most tiles touch no edge.
template <bool IS_PACKED, bool IS_WINDOWED, int M, int N>
TILE_FN void hide_outside(Tile<float, M, N> &scores, Edges edges, int rows) {
    constexpr bool RIGHT = IS_PACKED || IS_WINDOWED;
    if (rows < M || edges.from + M > 1 || (IS_PACKED && edges.least > 0) ||
        (RIGHT && smaller(edges.to, edges.cols) < N)) {
        for_held<M, N>([&](int r, int c) {
            int row = first_row<M>() + row_step(r);
            int start = IS_PACKED ? larger(row + edges.from, edges.least) : row + edges.from;
            int from = rows >= M || row < rows ? start - first_col<N>() : N,
                to = smaller(row + edges.to, edges.cols) - first_col<N>();
            if (col_step(c) < from || (RIGHT && col_step(c) >= to))
                scores.held[r][c] = 0;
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
