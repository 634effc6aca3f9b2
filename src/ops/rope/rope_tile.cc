// A slice is one position, and its rows are the heads. Each block takes COLS pairs of columns in every head
// of q and k, so it reads its cosines and sines once. The plan splits each operand into its low and high
// halves.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void rope(View q_low, View q_high, View q_out_low, View q_out_high, View k_low, View k_high,
                  View k_out_low, View k_out_high, View cos_low, View cos_high, View sin_low, View sin_high,
                  Const backward) {
    Index j = bid();
    auto keep_low = load<1, COLS>(cos_low, 0, j), keep_high = load<1, COLS>(cos_high, 0, j);
    auto into_low = -load<1, COLS>(sin_low, 0, j), into_high = load<1, COLS>(sin_high, 0, j);
    if (backward) { // by the transposed matrix
        auto other = into_low;
        into_low = into_high;
        into_high = other;
    }
    auto rotate = [&](auto in_low, auto in_high, auto out_low, auto out_high) {
        for (Index i = 0; i < tiles<ROWS>(in_low.rows); ++i) {
            auto low = load<ROWS, COLS>(in_low, i, j), high = load<ROWS, COLS>(in_high, i, j);
            store(out_low, i, j, low * keep_low + high * into_low);
            store(out_high, i, j, high * keep_high + low * into_high);
        }
    };
    rotate(q_low, q_high, q_out_low, q_out_high);
    rotate(k_low, k_high, k_out_low, k_out_high);
}
TILE_EXPORT(rope, 8, 64);
