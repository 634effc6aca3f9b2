// Each block takes COLS whole columns.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void column_sums(View x, View sums) {
    auto total = zeros<ROWS, COLS>();
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i)
        total += load<ROWS, COLS>(x, i, bid());
    store(sums, 0, bid(), col_sum(total));
}
TILE_EXPORT(column_sums, 8, 128);
