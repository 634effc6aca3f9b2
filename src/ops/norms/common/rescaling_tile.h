// Squares need twice the range of the values, so f32 loses those of a very large or very small row. A norm
// notices that from its usual sums. Only then does it sum the block's rows again, each times a power of two:
// its `unit`. That leaves y as it is; rstd and the mean are scaled back.
#pragma once
#include <tilegym/tile/tile.h>
using namespace tile;

// `spread` is the mean square or the variance, plus eps. The unit is 1 if that can be trusted.
template <int ROWS> TILE_FN auto unit_for(const auto &spread) {
    return select(spread < 0x1p-100f, 0x1p92f, select(spread < inf, 1.0f, full<ROWS, 1>(0x1p-92f)));
}

// Rows that a sweep holds are scaled here, once, and longer ones as part_of reads them. So the usual path is
// as if there were no unit.
template <int COLS> TILE_FN void rescale(auto &x, const auto &unit) {
    if (rows_fit<COLS>(x.view))
        x.held = x.held * unit;
}
template <int COLS> TILE_FN auto part_of(const auto &x, Index j, bool rescaled, const auto &unit) {
    auto part = x.at(j);
    if (rescaled && !rows_fit<COLS>(x.view))
        part = part * unit;
    return part;
}
