// Each factor scales the sum so far and all later weights, so the order of the steps does not matter.
#include <tilegym/tile/chain.h>
using namespace tile;

template <int M, int N> TILE_FN void tile_chain(View q, View k, View v, View y) {
    Index top = bid() * M;
    auto scale = full<M, 1>(1.0f);
    auto weigh = [&, top](Index j, const auto &dots, auto fade) {
        if (j % 3 != 1) {
            auto factor = select((iota_rows<M>() + (top + j)) % 3 != 0, 2.0f, -0.5f);
            fade(factor);
            scale = scale * factor;
        }
        return dots * scale;
    };
    store(y, bid(), 0, chain<M, N, N, N>(0, tiles<N>(k.rows), row_range(q, top, q.rows - top), k, v, weigh));
}
TILE_EXPORT(tile_chain, 64, 64);
