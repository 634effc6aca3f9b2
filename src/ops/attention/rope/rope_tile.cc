// Each block turns one tile of pairs. The plan splits every operand into its low and high halves.
#include <tilegym/tile/tile.h>
using namespace tile;

// If a slice's rows are the heads of one position, they share one row of angles.
template <int ROWS, int COLS>
TILE_FN void rope(View x_low, View x_high, View y_low, View y_high, View cos_low, View cos_high, View sin_low,
                  View sin_high, float direction, Const rows_are_heads) {
    auto [i, j] = place<ROWS, COLS>(y_low);
    auto angles = [&](auto view, Index row, Index col) {
        return rows_are_heads ? full<ROWS, 1>(1.0f) * load<1, COLS>(view, 0, col)
                              : load<ROWS, COLS>(view, row, col);
    };
    auto low = load<ROWS, COLS>(x_low, i, j), high = load<ROWS, COLS>(x_high, i, j);
    auto new_low = low * angles(cos_low, i, j) - high * (angles(sin_low, i, j) * direction);
    auto new_high = high * angles(cos_high, i, j) + low * (angles(sin_high, i, j) * direction);
    store(y_low, i, j, new_low);
    store(y_high, i, j, new_high);
}
TILE_EXPORT(rope, 8, 64);
