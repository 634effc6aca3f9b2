// The inverse of a triangular tile, by substitution.
#pragma once

#include <tilegym/tile/cutile/move.h>

namespace tile {

template <class X> TILE_FN X invert_unit_lower(X tile) {
    constexpr int N = Shape<X>::ROWS;
    X lower = select(iota_cols<N>() < iota_rows<N>(), tile, 0.0f);
    X inverse = select(iota_cols<N>() == iota_rows<N>(), full<N, N>(1.0f), 0.0f);
    for (int k : ct::irange(0, N - 1))
        inverse = inverse - subtile<N, 1>(lower, 0, k) * subtile<1, N>(inverse, k, 0);
    return inverse;
}

} // namespace tile
