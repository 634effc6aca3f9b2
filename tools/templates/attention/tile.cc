// attend() takes M queries of one head through their keys, N at a time. A score is `scale` times what the
// function gives.
#include <tilegym/tile/attention.h>
using namespace tile;

template <int M, int N, int D, int DV>
TILE_FN void OP_NAME_tile(View q, View k, View v, View o, float scale) {
    attend<M, N, D, DV>(q, k, v, o, queries_of<M>(q.rows), causal(q.rows, k.rows), scale,
                        [](auto dots, auto) { return 0.5f * dots; });
}
TILE_EXPORT(OP_NAME_tile, 64, 128, 256, 256);
