// Printing and assertions.
#pragma once

#include <tilegym/tile/cutile/move.h>

namespace tile {

template <class X> TILE_FN void print(const char *label, X x) {
    if constexpr (same<ElementOf<X>, float> || same<X, double>)
        printf("%s, block %lld, slice %lld: %g\n", label, bid(), bid(1), cast<float>(x));
    else
        printf("%s, block %lld, slice %lld: %lld\n", label, bid(), bid(1), cast<Index>(x));
}

// CUDA Tile's assert takes a scalar, and no message that is not a literal.
template <class X>
TILE_FN void assert_that(X holds, const char *message, const char *file = __builtin_FILE(),
                         int line = __builtin_LINE()) {
    bool all = item(col_min(row_min(cast<int>(cast<bool>(holds)) + full<1, 1>(0)))) != 0;
    if (!all)
        printf("%s:%d: block %lld, slice %lld: assertion failed: %s\n", file, line, bid(), bid(1), message);
    assert(all);
}

} // namespace tile
