// Pairs of 4-bit values. Written in the language, so it serves every implementation.
//
// Floats and codes meet in the last places of a large float: an addition is faster than a conversion.
#pragma once

namespace tile {
namespace detail {

// The values of the codes in the low four bits.
template <class Codes> TILE_FN auto decode(Packing packing, Codes codes) {
    int flip = packing == Packing::i4 ? 8 : 0;
    auto value = bitcast<float>((codes & 15) ^ (0x4b000000 | flip)) - (0x1p23f + float(flip));
    if (packing == Packing::e2m1) {
        auto normal = bitcast<float>(((codes & 7) << 22) + 0x3f000000); // but 0.5 and 0.75 for 0 and 0.5
        value = bitcast<float>(bitcast<int>(min(normal, normal * 2.0f - 1.0f)) | (codes & 8) << 28);
    }
    return value;
}

template <class Values> TILE_FN auto encode(Packing packing, Values values) {
    constexpr float ROUNDER = 0x1.8p23f;
    auto x = select(isnan(values), 0.0f, values);
    float least = packing == Packing::i4 ? -8.0f : 0.0f;
    auto codes = bitcast<int>(min(max(x, least), least + 15.0f) + ROUNDER) & 15;
    if (packing == Packing::e2m1) { // a code is worth 0.5 up to 2, then 1 up to 4, then 2
        auto size = min(abs(x), 6.0f);
        auto code = min(min(size * 2.0f + ROUNDER, size + (ROUNDER + 2.0f)), size * 0.5f + (ROUNDER + 4.0f));
        codes = (bitcast<int>(code) & 7) | (bitcast<int>(x) >> 28 & 8);
    }
    return codes;
}

} // namespace detail

template <class V> TILE_FN bool holds_pairs(V view) { return detail::packing_of(view) != Packing::none; }

// The first (0) or the second (1) value of each pair that was read from the view.
template <class V, class Pairs, class Half> TILE_FN auto unpack(V view, Pairs pairs, Half half) {
    return detail::decode(detail::packing_of(view), bitcast<int>(pairs + 0x1p23f) >> cast<int>(half) * 4);
}

// The pairs to write to the view.
template <class V, class First, class Second> TILE_FN auto pack(V view, First first, Second second) {
    Packing packing = detail::packing_of(view);
    return cast<float>(detail::encode(packing, first) | detail::encode(packing, second) << 4);
}

// As load and store, but a tile's columns count values, of which an element may hold two.
template <int ROWS, int COLS, class V> TILE_FN auto load_unpacked(V view, Index i, Index j) {
    static_assert(COLS % 2 == 0, "load_unpacked needs an even number of columns");
    return holds_pairs(view)
               ? detail::decode(detail::packing_of(view), detail::load_codes<ROWS, COLS>(view, i, j))
               : load<ROWS, COLS>(view, i, j);
}

template <class V, class Values> TILE_FN void store_packed(V view, Index i, Index j, Values tile) {
    static_assert(Shape<Values>::COLS % 2 == 0, "store_packed needs an even number of columns");
    if (holds_pairs(view))
        detail::store_codes(view, i, j, detail::encode(detail::packing_of(view), tile));
    else
        store(view, i, j, tile);
}

// The n-th WIDTH values of each row of a staged tile of the view's pairs. If they are interleaved, then of
// each 32, the value 8 * a + b lies at 4 * b + a.
template <int WIDTH, class V, class Staged>
TILE_FN auto unpack_columns(V view, Staged tile, Index n, bool is_interleaved = false) {
    static_assert(WIDTH % 32 == 0, "unpack_columns needs a multiple of 32 columns");
    return detail::decode(detail::packing_of(view), staged_codes<WIDTH>(tile, n, is_interleaved));
}

} // namespace tile
