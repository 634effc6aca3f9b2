// Each block goes along ROWS rows of one token's grad. It gets dx and dbranch only if those are all the rows.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS, int MOST_STREAMS>
TILE_FN void hyper_mix_backward(View grad, View x, View mix, View branch, View post, View dx, View dmix,
                                View dbranch, View dpost, Const streams) {
    Index i = bid();
    auto stream = cast<int>(iota_cols<MOST_STREAMS>());
    auto for_mix = zeros<ROWS, MOST_STREAMS>();
    auto for_post = zeros<ROWS, 1>();
    for (Index j = 0; j < tiles<COLS>(grad.cols); ++j) {
        auto g = load<ROWS, COLS>(grad, i, j);
        // The large loads come before any store, so that they can all be under way at once.
        if (dpost)
            for_post += row_sum(g * load<1, COLS>(branch, 0, j));
        if (dmix) {
            TILE_UNROLL for (int n = 0; n < streams; ++n) {
                for_mix = select(stream == n, for_mix + row_sum(g * load<1, COLS>(x, n, j)), for_mix);
            }
        }
        if (dbranch)
            store(dbranch, 0, j, col_sum(g * load<ROWS, 1>(post, 0, 0)));
        if (dx) {
            TILE_UNROLL for (int n = 0; n < streams; ++n)
                store(dx, n, j, col_sum(g * load<ROWS, 1>(mix, 0, n)));
        }
    }
    if (dmix)
        store(dmix, i, 0, for_mix);
    if (dpost)
        store(dpost, i, 0, for_post);
}
TILE_EXPORT(hyper_mix_backward, 4, 256, 32);
