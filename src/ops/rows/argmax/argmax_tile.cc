// Each block takes ROWS whole rows, in one pass. Very long rows take two launches: the first keeps each
// piece's maximum in `maxima`, and the second finds the best piece and looks up its place in `within_piece`.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void argmax(View in, IndexView out, View maxima, IndexView within_piece, Index piece_length) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto cols = cast<int>(iota_cols<COLS>());
    auto best = full<ROWS, 1>(-inf);
    auto index = full<ROWS, 1>(Index(0));
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        auto top = row_max(part);
        // NaNs rank first, then maxima, each from left to right.
        auto rank = row_min(select(part != part, cols, select(part == top, cols + COLS, 2 * COLS)));
        auto has_nan = rank < COLS, wins = (best == best) & (has_nan | (top > best));
        index = select(wins, cast<Index>(rank % COLS) + j * COLS, index);
        best = select(wins, select(has_nan, nan_value, top), best);
    }
    if (maxima)
        store(maxima, bid(), 0, best);
    if (within_piece)
        index = index * piece_length + gather(within_piece, row_indices<ROWS>(bid()), index);
    store(out, bid(), 0, index);
}
TILE_EXPORT(argmax, 8, 128);
