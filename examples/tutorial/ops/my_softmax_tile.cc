// Each block takes ROWS whole rows, and passes over them for the maximum, the sum and the result.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void my_softmax(View in, View out) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto top = full<ROWS, 1>(-inf);
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(x.at(j)));
    auto total = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j)
        total += row_sum(exp(x.at(j) - top));
    for (Index j = 0; j < x.tiles; ++j)
        store(out, bid(), j, exp(x.at(j) - top) / total);
}
TILE_EXPORT(my_softmax, 8, 128);
