// Printing and assertions.
#pragma once

#include <tilegym/tile/host/memory.h>

namespace tile {

template <class X> void print(const char *label, const X &x) {
    constexpr bool FLOATS = same<ElementOf<X>, float> || same<X, double>;
    tg_host_print(host::block, label, host::layout_of(host::converted<Either<FLOATS, float, Index>>(x)));
}

template <class X>
void assert_that(const X &holds, const char *message, const char *file = __builtin_FILE(),
                 int line = __builtin_LINE()) {
    const auto &tile = host::converted<bool>(holds);
    for (int row = 0; row < tile.height(); ++row)
        for (int col = 0; col < tile.width(); ++col)
            if (!tile.at(row, col))
                return tg_host_fail(host::block, message, file, line, AnyTile<X> ? row : -1, col);
}

} // namespace tile
