// Each block takes ROWS whole rows, and passes over them for the mean gradient and for the result.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void my_softmax_backward(View grad_view, View y_view, View dx) {
    auto grad = sweep<ROWS, COLS>(grad_view);
    auto y = sweep<ROWS, COLS>(y_view);
    auto mean = zeros<ROWS, 1>();
    for (Index j = 0; j < y.tiles; ++j)
        mean += row_sum(grad.at(j) * y.at(j));
    for (Index j = 0; j < y.tiles; ++j)
        store(dx, bid(), j, y.at(j) * (grad.at(j) - mean));
}
TILE_EXPORT(my_softmax_backward, 8, 128);
