// What <tilegym/tile/packing.h> needs of an implementation: moving 4-bit codes, one in each column.
#pragma once

#include <tilegym/tile/cutile/product.h>

namespace tile::detail {

template <class V> TILE_FN constexpr Packing packing_of(V) { return PACKING<typename V::Format>; }

TILE_FN auto code_shifts() { return ct::iota<ct::tile<int, ct::shape<1, 1, 2>>>() * 4; }

// A code may have any bits above its four.
template <int ROWS, int COLS> TILE_FN auto codes_of(auto pairs) {
    return ct::reshape(ct::reshape(cast<int>(pairs), ct::shape<ROWS, COLS / 2, 1>{}) >> code_shifts(),
                       ct::shape<ROWS, COLS>{});
}

template <int ROWS, int COLS, class V> TILE_FN auto load_codes(V view, Index i, Index j) {
    return codes_of<ROWS, COLS>(read(view, tile_rows<ROWS>(i), tile_cols<COLS / 2>(j)));
}

template <class V, class Codes> TILE_FN void store_codes(V view, Index i, Index j, Codes codes) {
    constexpr int ROWS = Shape<Codes>::ROWS, PAIRS = Shape<Codes>::COLS / 2;
    auto pairs = ct::sum<2>(ct::reshape(codes, ct::shape<ROWS, PAIRS, 2>{}) << code_shifts());
    store(view, i, j, ct::reshape(pairs, ct::shape<ROWS, PAIRS>{}));
}

} // namespace tile::detail

namespace tile {

template <int WIDTH, int ROWS, int COLS>
TILE_FN auto staged_codes(Staged<b8, ROWS, COLS> tile, Index n, bool is_interleaved) {
    auto codes = detail::codes_of<ROWS, WIDTH>(columns<WIDTH / 2>(tile, n).native);
    if (is_interleaved) {
        auto stored = ct::reshape(codes, ct::shape<ROWS * WIDTH / 32, 8, 4>{});
        codes = ct::reshape(ct::permute(stored, ct::dimension_map<0, 2, 1>{}), ct::shape<ROWS, WIDTH>{});
    }
    return codes;
}
// A held tile is a bare one.
template <int WIDTH, size_t ROWS, size_t COLS>
TILE_FN auto staged_codes(ct::tile<b8, ct::shape<ROWS, COLS>> tile, Index n, bool is_interleaved) {
    return staged_codes<WIDTH>(Staged<b8, int(ROWS), int(COLS)>{tile}, n, is_interleaved);
}

} // namespace tile
