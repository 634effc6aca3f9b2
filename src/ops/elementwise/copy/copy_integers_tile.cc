// Copies from or to integers and bools; common/copy_tile.cc has the copy between floats. Each block takes one
// tile.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void copy_integers(IndexView in, IndexView y, Const bits) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto x = load<ROWS, COLS>(in, i, j);
    store(y, i, j, bits == 32 ? min(max(x, -Index(0x80000000)), Index(0x7fffffff)) : x);
}
TILE_EXPORT(copy_integers, 1, 1024);

template <int ROWS, int COLS> TILE_FN void copy_integers_to_floats(IndexView x, View y) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, cast<float>(load<ROWS, COLS>(x, i, j)));
}
TILE_EXPORT(copy_integers_to_floats, 1, 1024);

// `bits` is 1 for bools. Targets differ in what a cast makes of a value out of range, so it gets none.
template <int ROWS, int COLS> TILE_FN void copy_floats_to_integers(View in, IndexView y, Const bits) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto x = load<ROWS, COLS>(in, i, j);
    if (bits == 1) {
        store(y, i, j, cast<Index>(select(x == 0.0f, 0.0f, full<ROWS, COLS>(1.0f))));
    } else {
        Index greatest = bits == 32 ? 0x7fffffff : 0x7fffffffffffffff;
        float bound = bits == 32 ? 0x1p31f : 0x1p63f;
        auto whole = cast<Index>(select(abs(x) < bound, x, 0.0f));
        store(y, i, j, select(x >= bound, greatest, select(x <= -bound, -greatest - 1, whole)));
    }
}
TILE_EXPORT(copy_floats_to_integers, 1, 1024);
