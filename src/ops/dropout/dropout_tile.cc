// Each block takes one tile. An element's fate depends on its place in row-major order, and not on the
// tiling.
#include <tilegym/tile/tile.h>
using namespace tile;

// One of the two words of Philox 2x32-10 (Salmon and others, 2011). Its key has 32 bits, so the seed's other
// half goes into the counter.
TILE_FN auto random_bits(const auto &counter, const auto &second_word, Index seed) {
    constexpr unsigned MULTIPLIER = 0xd256d193, KEY_STEP = 0x9e3779b9;
    auto left = cast<unsigned>(counter),
         right = cast<unsigned>(counter >> 32) ^ (unsigned(seed >> 32) * KEY_STEP);
    for (unsigned round = 0; round < 10; ++round) {
        auto mixed = mulhi(left, MULTIPLIER) ^ right ^ (unsigned(seed) + round * KEY_STEP);
        right = left * MULTIPLIER;
        left = mixed;
    }
    return select(second_word, right, left);
}

// Two neighbours share a counter. If every row starts at an even place, the compiler sees that, and halves
// the work.
template <int ROWS, int COLS>
TILE_FN void dropout(View in, View out, IndexView offset, float p, Index seed, Const rows_start_even) {
    auto [i, j] = place<ROWS, COLS>(in);
    auto x = load<ROWS, COLS>(in, i, j);
    auto start = (row_indices<ROWS>(i) + bid(1) * in.rows) * in.cols;
    auto within = (start & (rows_start_even ? 0 : 1)) + iota_cols<COLS>();
    Index first = j * (COLS / 2);
    if (offset)
        first += element(offset, 0, 0);
    auto bits = random_bits((start >> 1) + first + (within >> 1), (within & 1) == 1, seed);
    store(out, i, j, select((bits >> 8u) < unsigned(p * 0x1p24f), 0.0f, x * (1.0f / (1.0f - p))));
}
TILE_EXPORT(dropout, 1, 512);
