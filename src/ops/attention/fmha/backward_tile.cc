// With weights w = exp(score - lse) and delta = grad.o, a score's gradient is w * (grad.v - delta). The
// weights are computed again, tile by tile. dq is summed by fmha_dk_dv in no fixed order, or in a pass of its
// own. Dropout acts on grad.v, and on the weights that make dv.
#include "attention/fmha/dropout/dropout_tile.h"
#include "attention/fmha/notes_tile.h"
#include <tilegym/tile/running.h>
using namespace attention;

// For each query, delta and what weights_of() subtracts: the top if there is a bias, and else the exponent.
template <int ROWS, int COLS>
TILE_FN void fmha_delta(View grad, View o, View lse, View delta, View exponents, View tops, View logs,
                        View trouble, float limit) {
    auto sum = zeros<ROWS, 1>();
    for (Index j = 0; j < tiles<COLS>(o.cols); ++j)
        sum = sum + row_sum(load<ROWS, COLS>(grad, bid(), j) * load<ROWS, COLS>(o, bid(), j));
    store(delta, bid(), 0, sum);
    auto own_lse = load<ROWS, 1>(lse, bid(), 0);
    start_notes<ROWS>(own_lse, tops, logs, trouble);
    if (exponents)
        store(exponents, bid(), 0, exponents_of(or_zero(own_lse), limit));
}
TILE_EXPORT(fmha_delta, 32, 64);

template <int ROWS, int COLS> TILE_FN void fmha_clear(View sums) {
    auto [i, j] = place<ROWS, COLS>(sums);
    store(sums, i, j, zeros<ROWS, COLS>());
}
TILE_EXPORT(fmha_clear, 32, 64);

template <int ROWS, int COLS> TILE_FN void fmha_scale(View sums, View dq, View trouble, float scale) {
    auto [i, j] = place<ROWS, COLS>(dq);
    auto sum = load<ROWS, COLS>(sums, i, j);
    store(dq, i, j, sum * scale);
    note_trouble<ROWS>(trouble, sum);
}
TILE_EXPORT(fmha_scale, 32, 64);

// A block takes one head, with a row of each of its notes for each batch. Packed rows in no sequence do not
// count.
template <int COLS>
TILE_FN void fmha_dsinks(View tops, View logs, View delta, View sinks, View dsinks, IndexView starts) {
    auto sum = zeros<1, COLS>();
    float sink = element(sinks, 0, bid(1));
    Index first = starts ? element(starts, 0, 0) : 0,
          end = starts ? element(starts, 0, starts.cols - 1) : tops.cols;
    for (Index i = 0; i < tops.rows; ++i)
        for (Index j = 0; j < tiles<COLS>(tops.cols); ++j) {
            auto weights = exp2((sink - load<1, COLS>(tops, i, j)) * LOG2_E - load<1, COLS>(logs, i, j));
            auto query = col_indices<COLS>(j);
            sum = sum - select((query >= first) & (query < end), weights * load<1, COLS>(delta, i, j), 0.0f);
        }
    store(dsinks, 0, bid(1), row_sum(sum));
}
TILE_EXPORT(fmha_dsinks, 512);

// A bias of the lowest float on all of a query's keys, as left padding gives, leaves no trace of their number
// in lse. So a block that has such queries among its M finds their tops and totals again.
template <int M, int N, int D>
TILE_FN void fmha_totals(View q, View all_k, View lse, View tops, View logs, View bias, View sinks,
                         IndexView kv_lens, Index heads, float limit, Index causality, Index window,
                         float scale, float soft_cap, Const capping) {
    Index i = bid(), first = i * M, end = clamp(first + M, 0, q.rows),
          batch = unsigned(bid(1)) / unsigned(heads);
    auto own_lse = or_zero(load<M, 1>(lse, i, 0));
    auto is_wanted = is_coarse(own_lse, limit);
    if (!any(is_wanted))
        return;
    Index keys = key_count(kv_lens, batch, all_k.rows);
    Band band = band_of(q.rows, keys, causality, window);
    Steps steps = steps_through<N>(band, first, end);
    float unit = capping ? soft_cap : scale;
    auto q_tile = hold<M, D>(q, i, 0);
    auto top = full<M, 1>(sinks ? element(sinks, 0, bid(1) - batch * heads) : -inf);
    auto total = full<M, 1>(1.0f);
    auto largest = zeros<M, 1>();
    staged(steps.first, steps.end, down<N, D>(row_range(all_k, 0, keys), 0),
           [&, band, bias](Index j, const auto &k_tile) {
               auto x = mma(q_tile, transpose(k_tile), zeros<M, N>());
               if (capping)
                   x = squashed(x * (scale / soft_cap), capping);
               auto no_sum = zeros<M, 1>();
               absorb(hide_outside<M, N>(x * unit + load<M, N>(bias, i, j), band, first, j), top, total,
                      no_sum);
               largest = max(largest, row_max(abs(x)));
           });
    // Where q.k is itself that large, the next kernel's may differ by too much. NaN leaves it to
    // repair_tile.cc.
    store(tops, i, 0, select(is_wanted, select(is_coarse(largest * unit, limit), nan_value, top), own_lse));
    store(logs, i, 0, select(is_wanted, log2(total), 0.0f));
}
TILE_EXPORT(fmha_totals, 64, 64, 256);

// The weights of tile (i, j), whose scores are x * unit.
template <int M, int N>
TILE_FN auto weights_of(const auto &x, float unit, const auto &shift, const auto &log_totals, Band band,
                        Inside inside, const auto &bias, const auto &allowed, Index i, Index j) {
    auto powers = bias ? (x * unit + load<M, N>(bias, i, j) - shift) * LOG2_E - log_totals
                       : x * (unit * LOG2_E) - shift;
    if (allowed)
        powers = select(load<M, N>(allowed, i, j) != 0, powers, -inf);
    if (is_cut(inside, j))
        powers = hide_outside<M, N>(powers, band, i * M, j);
    return exp2(powers);
}

// A block takes M queries of one head, and meets their keys N at a time.
template <int M, int N, int D, int DV>
TILE_FN void fmha_dq(View q, View grad, View all_k, View all_v, View shift, View logs, View delta, View dq,
                     View trouble, View bias, IndexView allowed, IndexView kv_lens, Index heads,
                     Index causality, Index window, float scale, float soft_cap, Const capping,
                     IndexView offset, Index seed, Index threshold, float gain, Const drops) {
    Index keys = key_count(kv_lens, unsigned(bid(1)) / unsigned(heads), all_k.rows);
    Index i = tiles<M>(q.rows) - 1 - bid(), first = i * M, end = clamp(first + M, 0, q.rows);
    Band band = band_of(q.rows, keys, causality, window);
    Steps steps = steps_through<N>(band, first, end);
    Inside inside = steps_inside<N>(band, first, end);
    auto q_tile = hold<M, D>(q, i, 0);
    auto grad_tile = hold<M, DV>(grad, i, 0);
    auto shifts = load<M, 1>(shift, i, 0);
    auto log_totals = logs ? load<M, 1>(logs, i, 0) : zeros<M, 1>();
    auto deltas = load<M, 1>(delta, i, 0);
    Draws draws = draws_of(offset, seed, threshold, bid(1), q.rows, all_k.rows);
    auto sum = zeros<M, D>();
    staged(steps.first, steps.end, down<N, D>(row_range(all_k, 0, keys), 0),
           down<N, DV>(row_range(all_v, 0, keys), 0),
           [&, band, inside, bias, allowed, draws](Index j, const auto &k_tile, const auto &v_tile) {
               auto x = mma(q_tile, transpose(k_tile), zeros<M, N>());
               if (capping)
                   x = squashed(x * (scale / soft_cap), capping);
               auto weights = weights_of<M, N>(x, capping ? soft_cap : scale, shifts, log_totals, band,
                                               inside, bias, allowed, i, j);
               if (capping)
                   weights = weights * (1.0f - x * x);
               auto along = mma(grad_tile, transpose(v_tile), zeros<M, N>());
               auto dropped = dropped_by_query<M, N>(drops, draws, first, j * N);
               sum = mma(weights * rises_of(drops, dropped, gain, along, deltas), k_tile, sum);
           });
    store(dq, i, 0, sum * scale);
    note_trouble<M>(trouble, sum);
}
TILE_EXPORT(fmha_dq, 64, 64, 256, 256);

// A block takes M keys of one head, and meets the queries of its group N at a time. So keys are the rows of
// the scores, and the masks and the sums of dq are transposed. Wide heads take one launch for dk and another
// for dv.
template <int M, int N, int D, int DV>
TILE_FN void fmha_dk_dv(View all_k, View all_v, View q, View grad, View shift, View delta, View logs, View dk,
                        View dv, View trouble, View dq_sums, View bias, IndexView allowed, IndexView kv_lens,
                        Index kv_heads, Index group, Index causality, Index window, float scale,
                        float soft_cap, Const capping, IndexView offset, Index seed, Index threshold,
                        float gain, Const drops) {
    Index keys = key_count(kv_lens, unsigned(bid(1)) / unsigned(kv_heads), all_k.rows);
    Index i = bid(), first = i * M, end = clamp(first + M, 0, keys), first_head = bid(1) * group;
    Band band = turned(band_of(q.rows, keys, causality, window), q.rows);
    Steps steps = steps_through<N>(band, first, end);
    Inside inside = steps_inside<N>(band, first, first + M);
    auto is_key = cast<int>(iota_rows<M>()) < int(clamp(keys - first, 0, M));
    auto dk_sum = zeros<M, D>();
    auto dv_sum = zeros<M, DV>();
    if (first < keys) {
        auto k_tile = hold<M, D>(row_range(all_k, 0, keys), i, 0);
        auto v_tile = hold<M, DV>(row_range(all_v, 0, keys), i, 0);
        for (int n = 0; n < int(group); ++n) {
            Index head = first_head + n;
            auto own_q = slice(q, head);
            auto own_bias = slice(bias, head);
            auto own_allowed = slice(allowed, head);
            auto own_logs = slice(logs, head);
            auto own_sums = slice(dq_sums, head);
            Draws draws = draws_of(offset, seed, threshold, head, q.rows, all_k.rows);
            auto step = [&, band, inside, draws, own_bias, own_allowed, own_logs, own_sums, own_q, dk,
                         dv](Index j, const auto &q_tile, const auto &grad_tile, const auto &shifts,
                             const auto &deltas) {
                auto weigh = [&, band, inside, own_bias, own_allowed, own_logs, shifts](auto &x) {
                    if (capping)
                        x = squashed(x * (scale / soft_cap), capping);
                    return weights_of<M, N>(x, capping ? soft_cap : scale, values_of(shifts),
                                            own_logs ? load<1, N>(own_logs, 0, j) : zeros<1, N>(), band,
                                            inside, own_bias, own_allowed, i, j);
                };
                auto sloped = [&](const auto &weights, const auto &x) {
                    return capping ? weights * (1.0f - x * x) : weights;
                };
                auto dropped = dropped_by_key<M, N>(drops, draws, first, j * N);
                if (own_sums) { // all five products, each under way while the next is prepared
                    auto dots = start_mma<M, N>(k_tile, transpose(q_tile));
                    auto along = start_mma<M, N>(v_tile, transpose(grad_tile));
                    auto x = result_of(dots, along);
                    auto weights = weigh(x);
                    if (end < first + M)
                        weights = select(is_key, weights, 0.0f);
                    auto gradients = sloped(weights, x) *
                                     rises_of(drops, dropped, gain, result_of(along), values_of(deltas));
                    auto next_dv = start_mma(kept(drops, dropped, weights), grad_tile, dv_sum);
                    auto dq_part = start_mma<D, N>(transpose(k_tile), as_staged(own_q, gradients));
                    auto next_dk = start_mma(gradients, q_tile, dk_sum);
                    atomic_add(own_sums, 0, j, result_of(dq_part, next_dk));
                    dk_sum = result_of(next_dk);
                    dv_sum = result_of(next_dv);
                } else {
                    auto x = mma(k_tile, transpose(q_tile), zeros<M, N>());
                    auto weights = weigh(x);
                    if (dv)
                        dv_sum = mma(kept(drops, dropped, weights), grad_tile, dv_sum);
                    if (dk) {
                        auto along = mma(v_tile, transpose(grad_tile), zeros<M, N>());
                        dk_sum =
                            mma(sloped(weights, x) * rises_of(drops, dropped, gain, along, values_of(deltas)),
                                q_tile, dk_sum);
                    }
                }
            };
            staged(steps.first, steps.end, down<N, D>(own_q, 0), down<N, DV>(slice(grad, head), 0),
                   across<1, N>(slice(shift, head), 0), across<1, N>(slice(delta, head), 0), step);
        }
    }
    if (dk) {
        dk_sum = select(is_key, dk_sum * scale, 0.0f);
        store(dk, i, 0, dk_sum);
        note_trouble<M>(trouble, dk_sum);
    }
    if (dv)
        store(dv, i, 0, select(is_key, drops ? dv_sum * gain : dv_sum, 0.0f));
}
TILE_EXPORT(fmha_dk_dv, 64, 64, 256, 256);
