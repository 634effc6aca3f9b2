// The same product twice. The rows of `a` are Index tiles, and those of `b` are ints.
#include <tilegym/tile/multiply_rows.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void tile_gathered(View a, View b, View by_library, View by_loop, IndexView a_rows,
                           IndexView b_rows) {
    auto [i, j] = place<M, N>(by_library);
    auto wide = load<M, 1>(a_rows, i, 0);
    auto narrow = cast<int>(load<N, 1>(b_rows, j, 0));
    auto tile_at = [](Index k) { return k / 2; };
    auto left = gathered<M, K>(
        a, [=](Index k) { return wide + k % 2; }, tile_at);
    auto right = gathered<N, K>(
        b, [=](Index k) { return narrow - int(k % 2); }, tile_at);
    Index steps = 2 * tiles<K>(a.cols);
    store(by_library, i, j, multiply_rows<M, N>(steps, left, right));

    auto sum = zeros<M, N>();
    staged(0, steps, left, right,
           [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, transpose(b_tile), sum); });
    store(by_loop, i, j, sum);
}
TILE_EXPORT(tile_gathered, 64, 64, 64);
