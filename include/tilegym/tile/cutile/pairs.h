// What <tilegym/tile/packing.h> needs of an implementation: moving 4-bit codes, one in each column.
#pragma once

#include <tilegym/tile/cutile/memory.h>

namespace tile::detail {

template <class V> TILE_FN constexpr Packing packing_of(V) { return PACKING<typename V::Format>; }

TILE_FN auto code_shifts() { return ct::iota<ct::tile<int, ct::shape<1, 1, 2>>>() * 4; }

// A code may have any bits above its four.
template <int ROWS, int COLS, class V> TILE_FN auto load_codes(V view, Index i, Index j) {
    auto pairs = cast<int>(load<ROWS, COLS / 2>(view, i, j));
    return ct::reshape(ct::reshape(pairs, ct::shape<ROWS, COLS / 2, 1>{}) >> code_shifts(),
                       ct::shape<ROWS, COLS>{});
}

template <class V, class Codes> TILE_FN void store_codes(V view, Index i, Index j, Codes codes) {
    constexpr int ROWS = Shape<Codes>::ROWS, PAIRS = Shape<Codes>::COLS / 2;
    auto pairs = ct::sum<2>(ct::reshape(codes, ct::shape<ROWS, PAIRS, 2>{}) << code_shifts());
    store(view, i, j, ct::reshape(pairs, ct::shape<ROWS, PAIRS>{}));
}

} // namespace tile::detail
