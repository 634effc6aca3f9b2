// Each block makes one tile of one token's new streams.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void hyper_mix(View y, View x, View mix, View branch, View post, Const streams) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto sum = zeros<ROWS, COLS>();
    if (branch)
        sum = load<ROWS, 1>(post, i, 0) * load<1, COLS>(branch, 0, j);
    TILE_UNROLL for (int n = 0; n < streams; ++n) sum += load<ROWS, 1>(mix, i, n) * load<1, COLS>(x, n, j);
    store(y, i, j, sum);
}
TILE_EXPORT(hyper_mix, 4, 256);
