// Each block takes ROWS whole rows: one pass for the gradient's mean under y, one to write.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void softmax_backward(View grad, View output, View dx) {
    auto dy = sweep<ROWS, COLS>(grad);
    auto y = sweep<ROWS, COLS>(output);
    auto mean = zeros<ROWS, 1>();
    for (Index j = 0; j < y.tiles; ++j)
        mean = mean + row_sum(dy.at(j) * y.at(j));
    for (Index j = 0; j < y.tiles; ++j)
        store(dx, bid(), j, y.at(j) * (dy.at(j) - mean));
}
TILE_EXPORT(softmax_backward, 8, 128);
