#include <tilegym/tile/tile.h>
using namespace tile;

// Its plan states no shared memory, and stages nothing.
template <int SIDE> TILE_FN void tile_only_holds(View x, View y) {
    auto [i, j] = place<SIDE, SIDE>(y);
    store(y, i, j, values_of(hold<SIDE, SIDE>(x, i, j)));
}
TILE_EXPORT(tile_only_holds, 64);

// Its plan stages one tile of x, and each step takes two.
template <int SIDE> TILE_FN void tile_both_streams(View x, View y) {
    auto [i, j] = place<SIDE, SIDE>(y);
    auto sum = zeros<SIDE, SIDE>();
    staged(0, tiles<SIDE>(x.cols), across<SIDE, SIDE>(x, i), across<SIDE, SIDE>(x, j),
           [&](Index, const auto &left, const auto &right) { sum = mma(left, transpose(right), sum); });
    store(y, i, j, sum);
}
TILE_EXPORT(tile_both_streams, 64);

// Its plan's tile spans a row, and its sweep's does not.
template <int ROWS, int COLS> TILE_FN void tile_narrow_sweep(View x, View totals) {
    auto rows = sweep<ROWS, (COLS > 1 ? COLS / 2 : 1)>(x);
    auto total = zeros<ROWS, 1>();
    for (Index j = 0; j < rows.tiles; ++j)
        total += row_sum(rows.at(j));
    store(totals, bid(), 0, total);
}
TILE_EXPORT(tile_narrow_sweep, 1, 256);
