// Each block fills one tile of y from the table's rows.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void embedding(View y, IndexView ids, View table) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, gather(table, load<ROWS, 1>(ids, i, 0), col_indices<COLS>(j), nan_value));
}
TILE_EXPORT(embedding, 1, 512);
