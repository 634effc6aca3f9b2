// Prints its input, and asserts that it is below a limit.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS> TILE_FN void tile_debug(View in, View out, float limit) {
    auto x = load<ROWS, COLS>(in, 0, 0);
    print("x", x);
    print("small", row_max(x) < 4.0f);
    print("columns", in.cols);
    assert_that(limit > 0, "the limit is positive");
    assert_that(!(x >= limit), "x is below the limit");
    store(out, 0, 0, x);
}
TILE_EXPORT(tile_debug, 2, 4);
