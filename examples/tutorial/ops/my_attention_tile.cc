// Each block takes M queries of one head, and attend() meets their keys N at a time.
#include <tilegym/tile/attention.h>
using namespace tile;

template <int M, int N, int D, int DV>
TILE_FN void my_attention(View q, View k, View v, View o, float scale) {
    auto score = [](auto dots, auto) { return dots; };
    attend<M, N, D, DV>(q, k, v, o, queries_of<M>(q.rows), causal(q.rows, k.rows), scale, score);
}
TILE_EXPORT(my_attention, 32, 64, 256, 256);
