// Each block takes ROWS whole rows: one pass for the maximum and the sum, one to write.
#include "common/exponentials_tile.h"
using namespace tile;

template <int ROWS, int COLS> TILE_FN void softmax(View in, View out) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto [shift, total] = sum_exponentials<ROWS>(x);
    auto scale = select(total == 0.0f, 0.0f, 1.0f / total);
    for (Index j = 0; j < x.tiles; ++j)
        store(out, bid(), j, exp(x.at(j) - shift) * scale);
}
TILE_EXPORT(softmax, 8, 128);
