// A block takes M queries of one head, and meets their keys N at a time, so no score is ever stored. Slices
// are the heads of each batch. The last queries go first, since under a causal mask they take longest.
#include "attention/fmha/sequence_tile.h"
using namespace attention;

template <int M, int N, int D, int DV>
TILE_FN void fmha(View q, View k, View v, View o, View lse, View bias, IndexView allowed, View sinks,
                  IndexView kv_lens, IndexView q_starts, IndexView k_starts, Index heads, Index causality,
                  Index window, float scale, float soft_cap, Const capped, Index blocks) {
    Index batch = unsigned(bid(1)) / unsigned(heads), head = bid(1) - batch * heads;
    SequenceTile own = find_tile<M>(q_starts, batch, blocks - 1 - bid(), q.rows);
    Rows queries = query_rows(q_starts, own.sequence, q.rows);
    Rows keys = key_rows(k_starts, kv_lens, own.sequence, k.rows);
    Index i = own.tile, first = i * M, end = clamp(first + M, 0, queries.count);
    if (first >= end)
        return;
    Band band = band_of(queries.count, keys.count, causality, window);
    Steps steps = steps_through<N>(band, first, end);

    auto q_tile = hold<M, D>(row_range(q, queries.first, queries.count), i, 0);
    auto k_tiles = down<N, D>(row_range(k, keys.first, keys.count), 0);
    auto v_tiles = down<N, DV>(row_range(v, keys.first, keys.count), 0);
    auto top = full<M, 1>(-inf);
    auto total = zeros<M, 1>();
    auto sum = zeros<M, DV>();
    staged(steps.first, steps.end, k_tiles, v_tiles,
           [&, band, bias, allowed](Index j, const auto &k_tile, const auto &v_tile) {
               auto dots = mma(q_tile, transpose(k_tile), zeros<M, N>());
               auto scores = masked<M, N>(scored(dots, scale, soft_cap, capped), bias, allowed, i, j);
               if (!is_inside<N>(band, first, end, j))
                   scores = select(in_band<N>(band, row_indices<M>(i), j), scores, -inf);
               auto weights = absorb(scores, top, total, sum);
               sum = mma(weights, v_tile, sum);
           });

    auto logs = conclude(top, total, sum, sinks ? element(sinks, 0, head) : -inf);
    store(row_range(o, queries.first, queries.count), i, 0, sum);
    if (lse)
        store(row_range(lse, queries.first, queries.count), i, 0, logs);
}
TILE_EXPORT(fmha, 64, 128, 256, 256);
