// Each output is named after the primitive that makes it.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE>
TILE_FN void tile_pairs(View pairs, View values, View unpacked, View halves, View stored, View packed) {
    auto [i, j] = place<SIDE, SIDE>(values);
    store_packed(unpacked, i, j, load_unpacked<SIDE, SIDE>(pairs, i, j));
    auto bytes = load<SIDE, SIDE / 2>(pairs, i, j);
    store(slice(halves, 0), i, j, unpack(pairs, bytes, 0));
    store(slice(halves, 1), i, j, unpack(pairs, bytes, 1));
    store_packed(stored, i, j, load_unpacked<SIDE, SIDE>(values, i, j));
    auto rows = row_indices<SIDE>(i);
    auto even = col_indices<SIDE / 2>(j) * 2;
    store(packed, i, j, pack(packed, gather(values, rows, even), gather(values, rows, even + 1)));
}
TILE_EXPORT(tile_pairs, 32);

template <int SIDE>
TILE_FN void tile_bytes(View x, View values, View loaded, View padded, View rounded, View stored) {
    auto [i, j] = place<SIDE, SIDE>(x);
    store(loaded, i, j, load<SIDE, SIDE>(x, i, j));
    store(padded, i, j, load<SIDE, SIDE>(x, i, j + tiles<SIDE>(x.cols)) * 0x1p100f);
    auto tile = load<SIDE, SIDE>(values, i, j);
    store(rounded, i, j, round_to(x, tile));
    store(stored, i, j, tile);
}
TILE_EXPORT(tile_bytes, 32);

template <int ROWS, int PAIRS> TILE_FN void tile_staged_pairs(View pairs, View values) {
    constexpr int PARTS = 4;
    staged(0, tiles<PAIRS>(pairs.cols), across<ROWS, PAIRS>(pairs, bid()),
           [&, pairs, values](Index k, const auto &tile) {
               for (Index n = 0; n < PARTS; ++n)
                   store(values, bid(), k * PARTS + n, unpack_columns<2 * PAIRS / PARTS>(pairs, tile, n));
           });
}
TILE_EXPORT(tile_staged_pairs, 128, 128);
