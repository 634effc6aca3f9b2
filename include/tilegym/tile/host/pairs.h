// What <tilegym/tile/packing.h> needs of an implementation: moving 4-bit codes, one in each column.
#pragma once

#include <tilegym/tile/host/product.h>

namespace tile::detail {

TILE_FN Packing packing_of(const View &view) {
    return view.dtype == TG_I4X2       ? Packing::i4
           : view.dtype == TG_U4X2     ? Packing::u4
           : view.dtype == TG_F4E2M1X2 ? Packing::e2m1
                                       : Packing::none;
}

// A code may have any bits above its four.
template <int ROWS, int COLS> Tile<int, ROWS, COLS> load_codes(const View &view, Index i, Index j) {
    const auto pairs = cast<int>(load<ROWS, COLS / 2>(view, i, j));
    pairs.widen(COLS / 2);
    Tile<int, ROWS, COLS> codes;
    codes.set_live(pairs.height(), COLS);
    for (Index cell = 0, count = Index(pairs.height()) * (COLS / 2); cell < count; ++cell) {
        codes.cells[2 * cell] = pairs.cells[cell];
        codes.cells[2 * cell + 1] = pairs.cells[cell] >> 4;
    }
    return codes;
}

template <int ROWS, int COLS>
void store_codes(const View &view, Index i, Index j, const Tile<int, ROWS, COLS> &codes) {
    codes.widen(COLS);
    Tile<int, ROWS, COLS / 2> pairs;
    pairs.set_live(codes.height(), COLS / 2);
    for (Index cell = 0, count = Index(codes.height()) * (COLS / 2); cell < count; ++cell)
        pairs.cells[cell] = codes.cells[2 * cell] | codes.cells[2 * cell + 1] << 4;
    store(view, i, j, pairs);
}

} // namespace tile::detail

namespace tile::host {

template <int WIDTH, int ROWS, int COLS>
auto staged_codes(const Staged<ROWS, COLS> &tile, Index n, bool is_interleaved) {
    auto part = columns<WIDTH / 2>(tile, n);
    auto codes = detail::load_codes<ROWS, WIDTH>(part.view, part.i, part.j);
    for (Index first = 0; is_interleaved && first < Index(codes.height()) * WIDTH; first += 32) {
        int stored[32];
        for (int at = 0; at < 32; ++at)
            stored[at] = codes.cells[first + at];
        for (int at = 0; at < 32; ++at)
            codes.cells[first + at] = stored[at % 8 * 4 + at / 8];
    }
    return codes;
}

} // namespace tile::host
