// fmha_backward's two passes, over packed sequences. Slices are heads. `exponents` and `delta` are from
// fmha_delta, with a row for each head of q, and a column for each query.
#include "attention/fmha/dropout/dropout_tile.h"
#include "attention/fmha/notes_tile.h"
#include "attention/fmha/sequence_tile.h"
using namespace attention;

// The weights of tile j, from its q.k in `x`. Under a soft cap, `x` becomes the tanh.
template <int M, int N>
TILE_FN auto weigh(auto &x, const auto &shifts, Band band, Inside inside, Index first, Index j, float scale,
                   float soft_cap, int capping) {
    if (capping)
        x = squashed(x * (scale / soft_cap), capping);
    auto powers = x * ((capping ? soft_cap : scale) * LOG2_E) - shifts;
    if (is_cut(inside, j))
        powers = hide_outside<M, N>(powers, band, first, j);
    return exp2(powers);
}

// A block takes M queries of one sequence, and meets their keys N at a time.
template <int M, int N, int D, int DV>
TILE_FN void varlen_dq(View q, View grad, View k, View v, View exponents, View delta, View dq, View trouble,
                       IndexView q_starts, IndexView k_starts, Index causality, Index window, float scale,
                       float soft_cap, Const capping, Index heads, IndexView offset, Index seed,
                       Index threshold, float gain, Const drops) {
    SequenceTile tile = find_tile<M>(q_starts, 0, q.rows);
    Rows queries = query_rows(q_starts, tile.sequence, q.rows);
    Rows keys = rows_opposite(k_starts, tile.sequence, k.rows);
    Index i = tiles<M>(queries.count) - 1 - tile.from_last, first = i * M;
    if (i < 0 || first >= queries.count)
        return;
    Index end = clamp(first + M, 0, queries.count);
    Band band = band_of(queries.count, keys.count, causality, window);
    Steps steps = steps_through<N>(band, first, end);
    Inside inside = steps_inside<N>(band, first, end);
    auto q_tile = hold<M, D>(row_range(q, queries.first, queries.count), i, 0);
    auto grad_tile = hold<M, DV>(row_range(grad, queries.first, queries.count), i, 0);
    auto head = full<1, 1>(Index(bid(1)));
    auto own = row_indices<M>(i);
    auto places = select(own < queries.count, own + queries.first, Index(-1));
    auto shifts = gather(exponents, head, places);
    auto deltas = gather(delta, head, places);
    Draws draws = draws_of(offset, seed, threshold, heads, bid(1), queries, keys.count, k.rows);
    auto sum = zeros<M, D>();
    staged(steps.first, steps.end, down<N, D>(row_range(k, keys.first, keys.count), 0),
           down<N, DV>(row_range(v, keys.first, keys.count), 0),
           [&, band, inside, draws](Index j, const auto &k_tile, const auto &v_tile) {
               auto x = mma(q_tile, transpose(k_tile), zeros<M, N>());
               auto weights = weigh<M, N>(x, shifts, band, inside, first, j, scale, soft_cap, capping);
               if (capping)
                   weights = weights * (1.0f - x * x);
               auto along = mma(grad_tile, transpose(v_tile), zeros<M, N>());
               auto dropped = dropped_by_query<M, N>(drops, draws, first, j * N);
               sum = mma(weights * rises_of(drops, dropped, gain, along, deltas), k_tile, sum);
           });
    store(row_range(dq, queries.first, queries.count), i, 0, sum * scale);
    note_trouble<M>(trouble, sum);
}
TILE_EXPORT(varlen_dq, 64, 64, 256, 256);

// A block takes M keys of one sequence, and meets the queries of its group of heads N at a time. So keys are
// the rows of the scores. Wide heads take one launch for dk and another for dv.
template <int M, int N, int D, int DV>
TILE_FN void varlen_dk_dv(View k, View v, View q, View grad, View exponents, View delta, View dk, View dv,
                          View trouble, IndexView q_starts, IndexView k_starts, Index group, Index causality,
                          Index window, float scale, float soft_cap, Const capping, Index heads,
                          IndexView offset, Index seed, Index threshold, float gain, Const drops) {
    SequenceTile tile = find_tile<M>(k_starts, 0, k.rows);
    Rows keys = query_rows(k_starts, tile.sequence, k.rows);
    Rows queries = rows_opposite(q_starts, tile.sequence, q.rows);
    Index i = tile.from_last, first = i * M; // the first keys go first, since they have the most queries
    if (i < 0 || first >= keys.count)
        return;
    Band band = turned(band_of(queries.count, keys.count, causality, window), queries.count);
    Steps steps = steps_through<N>(band, first, clamp(first + M, 0, keys.count));
    Inside inside = steps_inside<N>(band, first, first + M);
    auto k_tile = hold<M, D>(row_range(k, keys.first, keys.count), i, 0);
    auto v_tile = hold<M, DV>(row_range(v, keys.first, keys.count), i, 0);
    auto dk_sum = zeros<M, D>();
    auto dv_sum = zeros<M, DV>();
    for (Index head = bid(1) * group; head < (bid(1) + 1) * group; ++head) {
        Draws draws = draws_of(offset, seed, threshold, heads, head, queries, keys.count, k.rows);
        auto step = [&, band, inside, draws, queries, exponents, delta, dk, dv](Index j, const auto &q_tile,
                                                                                const auto &grad_tile) {
            auto own = col_indices<N>(j);
            auto places = select(own < queries.count, own + queries.first, Index(-1));
            auto shifts = gather(exponents, full<1, 1>(head), places);
            auto deltas = gather(delta, full<1, 1>(head), places);
            auto x = mma(k_tile, transpose(q_tile), zeros<M, N>());
            auto weights = weigh<M, N>(x, shifts, band, inside, first, j, scale, soft_cap, capping);
            auto dropped = dropped_by_key<M, N>(drops, draws, first, j * N);
            if (dv)
                dv_sum = mma(kept(drops, dropped, weights), grad_tile, dv_sum);
            if (capping)
                weights = weights * (1.0f - x * x);
            if (dk) {
                auto along = mma(v_tile, transpose(grad_tile), zeros<M, N>());
                dk_sum = mma(weights * rises_of(drops, dropped, gain, along, deltas), q_tile, dk_sum);
            }
        };
        staged(steps.first, steps.end, down<N, D>(row_range(slice(q, head), queries.first, queries.count), 0),
               down<N, DV>(row_range(slice(grad, head), queries.first, queries.count), 0), step);
    }
    if (dk) {
        store(row_range(dk, keys.first, keys.count), i, 0, dk_sum * scale);
        note_trouble<M>(trouble, dk_sum);
    }
    if (dv)
        store(row_range(dv, keys.first, keys.count), i, 0, drops ? dv_sum * gain : dv_sum);
}
TILE_EXPORT(varlen_dk_dv, 64, 64, 256, 256);
