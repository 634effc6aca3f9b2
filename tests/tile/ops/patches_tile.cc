#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void tile_patches(View a, View b, View c, View addend, View rows, View column, Const is_slow) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) {
        auto row = cast<int>(row_indices(at));
        auto col = cast<int>(col_indices(at));
        auto loaded = load(addend, at) + 3.0f * load_row(rows, at) +
                      5.0f * load_row(row_range(rows, 1, 1), at) + 7.0f * load_column(column, at);
        if (!is_slow) // a late finish has no registers for this too
            sums = sums + (distances(at) - cast<float>(col - row));
        return sums + loaded + cast<float>(row % 7) + 8.0f * cast<float>(col % 5);
    });
}
TILE_EXPORT(tile_patches, 64, 64, 64);

template <int M, int N, int K> TILE_FN void tile_asks_bid(View a, View b, View c) {
    auto block = float(bid());
    multiply<M, N, K>(a, b, c, [=](auto sums, auto) { return sums + block; });
}
TILE_EXPORT(tile_asks_bid, 64, 64, 64);
