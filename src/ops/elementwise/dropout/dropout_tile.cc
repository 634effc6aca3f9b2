// Each block takes one tile. An element's fate depends on its place in row-major order, and not on the
// tiling.
#include "common/random_tile.h"
using namespace tile;

// Two neighbours share a counter. If every row starts at an even place, the compiler sees that, and halves
// the work.
template <int ROWS, int COLS>
TILE_FN void dropout(View in, View out, IndexView offset, float p, Index seed, Const rows_start_even) {
    auto [i, j] = place<ROWS, COLS>(in);
    auto x = load<ROWS, COLS>(in, i, j);
    auto start = (row_indices<ROWS>(i) + bid(1) * in.rows) * in.cols;
    auto within = (cast<unsigned>(start) & (rows_start_even ? 0u : 1u)) + cast<unsigned>(iota_cols<COLS>());
    Index first = j * (COLS / 2);
    if (offset)
        first += element(offset, 0, 0);
    auto counter = (start >> 1) + first + cast<Index>(within >> 1u);
    auto bits = random_bits(counter, (within & 1u) == 1u, seed);
    store(out, i, j, select((bits >> 8u) < unsigned(p * 0x1p24f), 0.0f, x * (1.0f / (1.0f - p))));
}
TILE_EXPORT(dropout, 1, 512);
