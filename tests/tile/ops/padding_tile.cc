// Hands one padded tile to each kind of primitive, and stores the whole of every result.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE> TILE_FN void tile_padding(View x, View b, View out) {
    auto padded = [=] { return load<SIDE, SIDE>(x, 0, 0, 3.0f); }; // anew, since a use may widen it
    auto place = cast<float>(iota_cols<SIDE>());
    auto rows = iota_rows<SIDE>();
    auto b_tile = hold<SIDE, SIDE>(b, 0, 0);
    store(slice(out, 0), 0, 0, padded());
    store(slice(out, 1), 0, 0, padded() + place);
    store(slice(out, 2), 0, 0, row_sum(padded()) + place);
    store(slice(out, 3), 0, 0, cast<float>(row_sum(cast<int>(padded()))) + place);
    store(slice(out, 4), 0, 0, col_sum(padded()) + cast<float>(rows));
    store(slice(out, 5), 0, 0, transpose(padded()));
    store(slice(out, 6), 0, 0, cast<float>(transpose(cast<int>(padded()))));
    store(slice(out, 7), 0, 0, gather(b, rows, cast<Index>(padded())));
    store(slice(out, 8), 0, 0, mma(padded(), b_tile, padded()));
    scatter(slice(out, 9), rows, iota_cols<SIDE>(), padded());
}
TILE_EXPORT(tile_padding, 32);
