// Each block takes one tile. An element's fate depends on its place in row-major order, and not on the
// tiling.
#include <tilegym/tile/tile.h>
using namespace tile;

constexpr unsigned MULTIPLIER = 0xd256d193, KEY_STEP = 0x9e3779b9;

// One of the two words of Philox 2x32 (Salmon and others, 2011). The recursion unrolls its rounds.
template <int ROUNDS>
TILE_FN auto philox(const auto &left, const auto &right, unsigned key, const auto &second_word) {
    if constexpr (ROUNDS == 0)
        return select(second_word, right, left);
    else
        return philox<ROUNDS - 1>(mulhi(left, MULTIPLIER) ^ right ^ key, left * MULTIPLIER, key + KEY_STEP,
                                  second_word);
}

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
    auto high = cast<unsigned>(counter >> 32) ^ (unsigned(seed >> 32) * KEY_STEP); // the key has only 32 bits
    auto bits = philox<10>(cast<unsigned>(counter), high, unsigned(seed), (within & 1u) == 1u);
    store(out, i, j, select((bits >> 8u) < unsigned(p * 0x1p24f), 0.0f, x * (1.0f / (1.0f - p))));
}
TILE_EXPORT(dropout, 1, 512);
