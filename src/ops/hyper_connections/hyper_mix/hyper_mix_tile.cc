// Each block makes one tile of one token's new streams.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void hyper_mix(View y, View x, View mix, View branch, View post, Const streams) {
    constexpr int STEP = 4; // streams whose loads are under way together
    auto [i, j] = place<ROWS, COLS>(y);
    auto sum = zeros<ROWS, COLS>();
    if (branch)
        sum = load<1, COLS>(branch, 0, j) * load<ROWS, 1>(post, i, 0);
    TILE_UNROLL for (int first = 0; first < streams; first += STEP) {
        auto some = load<STEP, COLS>(x, first / STEP, j);
        TILE_UNROLL for (int n = 0; n < STEP; ++n) {
            if (first + n < streams)
                sum += load<ROWS, 1>(mix, i, first + n) * subtile<1, COLS>(some, n, 0);
        }
    }
    store(y, i, j, sum);
}
TILE_EXPORT(hyper_mix, 4, 256);
