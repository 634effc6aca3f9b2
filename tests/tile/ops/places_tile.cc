// The ways to reach a view other than by whole tiles.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE>
TILE_FN void tile_places(View in, IndexView rows, IndexView cols, View gathered, View mirrored, View middle,
                         View corner) {
    auto [i, j] = place<SIDE, SIDE>(in);
    store(gathered, i, j, gather(in, load<SIDE, 1>(rows, i, 0), load<1, SIDE>(cols, 0, j), 7.0f));

    // The padding of an edge tile lands at negative indices.
    scatter(mirrored, in.rows - 1 - row_indices<SIDE>(i), in.cols - 1 - col_indices<SIDE>(j),
            load<SIDE, SIDE>(in, i, j));

    store(middle, i, j, load<SIDE, SIDE>(row_range(in, in.rows / 3, in.rows / 2), i, j, -1.0f));

    auto first = slice(in, 0);
    if (element(cols, 0, cols.cols - 1) % 2 == 0)
        store(corner, i, j, full<SIDE, SIDE>(element(first, in.rows - 1, in.cols / 2)));
    else
        store(corner, i, j, full<SIDE, SIDE>(element(in, in.rows / 2, 0)));
}
TILE_EXPORT(tile_places, 32);
