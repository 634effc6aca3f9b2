// Printing and assertions.
#pragma once
#include <tilegym/tile/cuda/values.h>

namespace tile {

// Threads print in any order, so each line says where its element lies.
template <class X> TILE_FN void print(const char *label, const X &x) {
    constexpr int ROWS = Shape<X>::ROWS, COLS = Shape<X>::COLS;
    Index block = TILE_REPLAY ? inner::own_block() : bid(), slice = bid(1);
    for_held<ROWS, COLS>([&](int r, int c) {
        if (is_producer() || !owns<ROWS, COLS>(r, c))
            return;
        int row = first_row<ROWS>() + row_step(r), col = first_col<COLS>() + col_step(c);
        if constexpr (same<decltype(pick(x, r, c)), float>)
            printf("%s, block %lld, slice %lld, (%d, %d): %g\n", label, block, slice, row, col,
                   pick(x, r, c));
        else
            printf("%s, block %lld, slice %lld, (%d, %d): %lld\n", label, block, slice, row, col,
                   Index(pick(x, r, c)));
    });
}

template <class X>
TILE_FN void assert_that(const X &holds, const char *message, const char *file = __builtin_FILE(),
                         int line = __builtin_LINE()) {
    constexpr int ROWS = Shape<X>::ROWS, COLS = Shape<X>::COLS;
    bool fails = false;
    for_held<ROWS, COLS>([&](int r, int c) { fails |= owns<ROWS, COLS>(r, c) && !pick(holds, r, c); });
    if (fails && !is_producer())
        __assertfail(message, file, line, "a tile kernel", 1);
}

} // namespace tile
