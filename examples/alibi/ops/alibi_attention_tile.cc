#include <tilegym/tile/attention.h>
using namespace tile;

template <int M, int N, int D, int DV>
TILE_FN void alibi_attention(View q, View k, View v, View o, View slopes, float scale) {
    float slope = element(slopes, 0, unsigned(bid(1)) % unsigned(slopes.cols)) / scale;
    Index past = k.rows - q.rows;
    attend<M, N, D, DV>(q, k, v, o, queries_of<M>(q.rows), causal(q.rows, k.rows), scale,
                        [=](auto dots, auto at) {
                            at.top += past; // from the queries' rows to their positions
                            return fma(slope, distances(at), dots);
                        });
}
TILE_EXPORT(alibi_attention, 64, 128, 256, 256);
