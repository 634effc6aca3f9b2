#include <tilegym/tile/block_mask.h>
using namespace tile;

template <int M, int N, int D, int DV>
TILE_FN void alibi_documents(View q, View k, View v, View o, View slopes, IndexView positions,
                             IndexView whole_counts, IndexView whole_blocks, IndexView partial_counts,
                             IndexView partial_blocks, float scale) {
    float slope = element(slopes, 0, unsigned(bid(1)) % unsigned(slopes.cols)) / scale;
    auto score = [=](auto dots, auto at) { return fma(slope, distances(at), dots); };
    auto sees = [=](auto at) {
        return (distances(at) <= 0.0f) & (distances(at) >= -cast<float>(load_column(positions, at)));
    };
    attend_blocks<M, N, D, DV>(q, k, v, o, listed(whole_counts, whole_blocks),
                               listed(partial_counts, partial_blocks), scale, score, sees);
}
TILE_EXPORT(alibi_documents, 64, 128, 256, 256);
