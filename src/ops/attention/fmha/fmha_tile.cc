// A block takes M queries of one head, and attend() meets their keys N at a time. Slices are the heads of
// each batch. The last queries go first, since under a causal mask they take longest.
#include "attention/fmha/dropout/dropout_tile.h"
#include "attention/fmha/sequence_tile.h"
using namespace attention;

template <int M, int N, int D, int DV>
TILE_FN void fmha(View q, View k, View v, View o, View lse, View bias, IndexView allowed, View sinks,
                  IndexView kv_lens, IndexView q_starts, IndexView k_starts, Index heads, Index causality,
                  Index window, float scale, float soft_cap, Const capping, Const scales_first,
                  IndexView offset, Index seed, Index threshold, float gain, Const drops) {
    Index batch = unsigned(bid(1)) / unsigned(heads), head = bid(1) - batch * heads;
    SequenceTile tile = find_tile<M>(q_starts, batch, q.rows);
    Rows queries = query_rows(q_starts, tile.sequence, q.rows);
    Rows keys = key_rows(k_starts, kv_lens, tile.sequence, k.rows);
    Rows own = queries_of<M>(queries.count, tile.from_last);
    if (own.count == 0)
        return;

    // attend() scales for nothing, but only last of all, and by a positive number.
    float unit = capping ? soft_cap : scale;
    auto score = [=](auto dots, auto at) {
        if (capping)
            dots = squashed(dots * (scale / soft_cap), capping);
        if (scales_first)
            dots = dots * unit;
        if (bias) {
            auto added = load(bias, at);
            dots = dots + added;
            if constexpr (Shape<decltype(added)>::COLS == 1) // attend() has met NaN, and goes key by key
                dots = select(added == -inf, -inf, dots);
        }
        if (allowed)
            dots = select(load(allowed, at) != 0, dots, -inf);
        return dots;
    };
    Draws draws =
        draws_of(offset, seed, threshold, heads, bid(1), queries, k_starts ? keys.count : k.rows, k.rows);
    auto keep = [=](const auto &tile, auto at) { return kept_at(drops, draws, at, tile); };
    float sink = is_bad_length(kv_lens, batch, k.rows) ? nan_value : sinks ? element(sinks, 0, head) : -inf;
    auto logs =
        attend<M, N, D, DV>(row_range(q, queries.first, queries.count), row_range(k, keys.first, keys.count),
                            row_range(v, keys.first, keys.count), row_range(o, queries.first, queries.count),
                            own, band_of(queries.count, keys.count, causality, window),
                            scales_first ? 1 : unit, score, sink, drops ? gain : 1.0f, keep);
    if (lse)
        store(row_range(lse, queries.first + own.first, own.count), 0, 0, logs);
}
TILE_EXPORT(fmha, 64, 128, 256, 256);
