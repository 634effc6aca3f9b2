// Each block takes ROWS whole rows: one pass to reduce them, one to write.
#include "common/exponentials_tile.h"
using namespace tile;

template <int ROWS, int COLS> TILE_FN void log_softmax(View in, View out) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto [shift, total] = sum_exponentials<ROWS>(x);
    auto log_total = select(total == 0.0f, 0.0f, log(total));
    for (Index j = 0; j < x.tiles; ++j)
        store(out, bid(), j, (x.at(j) - shift) - log_total); // a large shift would swallow log_total
}
TILE_EXPORT(log_softmax, 8, 128);

template <int ROWS, int COLS> TILE_FN void log_softmax_backward(View grad, View output, View dx) {
    auto dy = sweep<ROWS, COLS>(grad);
    auto y = sweep<ROWS, COLS>(output);
    auto total = zeros<ROWS, 1>();
    for (Index j = 0; j < y.tiles; ++j)
        total = total + row_sum(dy.at(j));
    for (Index j = 0; j < y.tiles; ++j)
        store(dx, bid(), j, dy.at(j) - exp(y.at(j)) * total);
}
TILE_EXPORT(log_softmax_backward, 8, 128);
