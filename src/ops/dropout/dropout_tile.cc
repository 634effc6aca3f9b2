// Each block takes one tile. An element's fate depends on its place in row-major order, and not on the
// tiling.
#include <tilegym/tile/tile.h>
using namespace tile;

// The first word of Philox 2x32-10 (Salmon and others, 2011). Its key has 32 bits, so the seed's other half
// goes into the counter.
TILE_FN auto random_bits(const auto &counter, Index seed) {
    constexpr unsigned MULTIPLIER = 0xd256d193, KEY_STEP = 0x9e3779b9;
    auto left = cast<unsigned>(counter),
         right = cast<unsigned>(counter >> 32) ^ (unsigned(seed >> 32) * KEY_STEP);
    for (unsigned round = 0; round < 10; ++round) {
        auto mixed = mulhi(left, MULTIPLIER) ^ right ^ (unsigned(seed) + round * KEY_STEP);
        right = left * MULTIPLIER;
        left = mixed;
    }
    return left;
}

template <int ROWS, int COLS> TILE_FN void dropout(View in, View out, IndexView offset, float p, Index seed) {
    auto [i, j] = place<ROWS, COLS>(in);
    auto x = load<ROWS, COLS>(in, i, j);
    Index first = bid(1) * in.rows * in.cols;
    if (offset)
        first += element(offset, 0, 0);
    auto bits = random_bits(row_indices<ROWS>(i) * in.cols + first + col_indices<COLS>(j), seed);
    store(out, i, j, select((bits >> 8u) < unsigned(p * 0x1p24f), 0.0f, x * (1.0f / (1.0f - p))));
}
TILE_EXPORT(dropout, 1, 512);
