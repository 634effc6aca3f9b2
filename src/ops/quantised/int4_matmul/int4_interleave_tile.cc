// Each block makes one tile of y. Both values of a pair come from the same half of two pairs of w.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void int4_interleave(View y, View w) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto rows = row_indices<ROWS>(i);
    auto cols = col_indices<COLS>(j);
    auto source = cols / 16 * 16 + cols % 2 * 8 + cols / 4 % 4;
    auto code_at = [=](auto from) {
        return cast<int>(gather(w, rows, from)) >> cast<int>(cols / 2 % 2 * 4) & 15;
    };
    store(y, i, j, cast<float>(code_at(source) | code_at(source + 4) << 4));
}
TILE_EXPORT(int4_interleave, 4, 256);
