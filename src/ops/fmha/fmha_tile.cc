// A block takes M queries of one head, and meets their keys N at a time, so no score is ever stored. Slices
// are the heads of each sequence. The last queries go first, since under a causal mask they take longest.
#include "fmha/sequence_tile.h"
using namespace attention;

template <int M, int N, int D, int DV>
TILE_FN void fmha(View all_q, View all_k, View all_v, View all_o, View all_lse, View bias, IndexView allowed,
                  View sinks, IndexView kv_lens, IndexView q_starts, IndexView k_starts, Index heads,
                  Index causality, Index window, float scale, float soft_cap, Const capped, Index blocks) {
    Index sequence = unsigned(bid(1)) / unsigned(heads), head = bid(1) - sequence * heads;
    Rows queries = query_rows(q_starts, sequence, all_q.rows),
         keys = key_rows(k_starts, kv_lens, sequence, all_k.rows);
    auto q = row_range(all_q, queries.first, queries.count);
    auto k = row_range(all_k, keys.first, keys.count);
    auto v = row_range(all_v, keys.first, keys.count);
    Band band = band_of(q.rows, k.rows, causality, window);

    for (Index i = tiles<M>(q.rows) - 1 - bid(); i >= 0; i -= blocks) {
        Index first = i * M, end = clamp(first + M, 0, q.rows);
        Steps steps = steps_through<N>(band, first, end);
        auto q_tile = hold<M, D>(q, i, 0);
        auto top = full<M, 1>(-inf);
        auto total = zeros<M, 1>();
        auto sum = zeros<M, DV>();
        staged(steps.first, steps.end, down<N, D>(k, 0), down<N, DV>(v, 0),
               [&](Index j, const auto &k_tile, const auto &v_tile) {
                   auto dots = mma(q_tile, transpose(k_tile), zeros<M, N>());
                   auto scores = masked<M, N>(scored(dots, scale, soft_cap, capped), bias, allowed, i, j);
                   if (!is_inside<N>(band, first, end, j))
                       scores = select(in_band<N>(band, row_indices<M>(i), j), scores, -inf);
                   auto weights = absorb(scores, top, total, sum);
                   sum = mma(weights, v_tile, sum);
               });
        auto lse = conclude(top, total, sum, sinks ? element(sinks, 0, head) : -inf);
        store(row_range(all_o, queries.first, queries.count), i, 0, sum);
        if (all_lse)
            store(row_range(all_lse, queries.first, queries.count), i, 0, lse);
        if (!q_starts) // only a packed sequence can be longer than the grid was made for
            break;
    }
}
TILE_EXPORT(fmha, 64, 128, 256, 256);
