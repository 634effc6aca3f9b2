// Each block makes one tile of one slice of the total.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void sum_of_parts(View total, View parts, Index slices, Index count) {
    auto [i, j] = place<ROWS, COLS>(total);
    auto sum = zeros<ROWS, COLS>();
    for (Index part = 0; part < count; ++part)
        sum += load<ROWS, COLS>(slice(parts, part * slices + bid(1)), i, j);
    store(total, i, j, sum);
}
TILE_EXPORT(sum_of_parts, 16, 64);
