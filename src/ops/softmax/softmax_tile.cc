// Each block takes ROWS whole rows: one pass for the maximum and the sum, one to write.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void softmax(View in, View out) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto top = full<ROWS, 1>(-inf), shift = zeros<ROWS, 1>(), total = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        auto new_top = max(top, row_max(part));
        shift = select(new_top == -inf, 0.0f, new_top); // -inf minus -inf would be NaN
        total = total * exp(top - shift) + row_sum(exp(part - shift));
        top = new_top;
    }
    auto scale = select(total == 0.0f, 0.0f, 1.0f / total);
    for (Index j = 0; j < x.tiles; ++j)
        store(out, bid(), j, exp(x.at(j) - shift) * scale);
}
TILE_EXPORT(softmax, 8, 128);
