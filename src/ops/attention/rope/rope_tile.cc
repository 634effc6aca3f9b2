// Each block turns one tile of pairs. The plan splits every operand into its low and high halves.
#include <tilegym/tile/tile.h>
using namespace tile;

// If a slice's rows are the heads of one position, they share one row of angles. Otherwise a block takes the
// same tile of `group` slices, which are heads of one sequence.
template <int ROWS, int COLS>
TILE_FN void rope(View x_low, View x_high, View y_low, View y_high, View cos_low, View cos_high, View sin_low,
                  View sin_high, float direction, Const rows_are_heads, Index group) {
    auto [i, j] = place<ROWS, COLS>(y_low);
    Index count = rows_are_heads ? 1 : group, first = bid(1) * count;
    auto angles = [&](auto view, Index row, Index col) {
        return rows_are_heads ? full<ROWS, 1>(1.0f) * load<1, COLS>(slice(view, first), 0, col)
                              : load<ROWS, COLS>(slice(view, first), row, col);
    };
    auto keeps_low = angles(cos_low, i, j), keeps_high = angles(cos_high, i, j);
    auto to_low = angles(sin_low, i, j), to_high = angles(sin_high, i, j);
    for (Index s = first; s < first + count; ++s) {
        auto low = load<ROWS, COLS>(slice(x_low, s), i, j), high = load<ROWS, COLS>(slice(x_high, s), i, j);
        store(slice(y_low, s), i, j, low * keeps_low - high * (to_low * direction));
        store(slice(y_high, s), i, j, high * keeps_high + low * (to_high * direction));
    }
}
TILE_EXPORT(rope, 8, 64);
