// The tensor cores multiply what is hidden by zero, which does not hide NaN or inf. So if any gradient came
// out not finite, these kernels find such rows and compute them again, with the hidden pairs left out. A
// block takes one row at a time, against N rows of the other side. That is some hundred times slower.
#include "attention/fmha/dropout/dropout_tile.h"
#include "attention/fmha/notes_tile.h"
#include "attention/fmha/sequence_tile.h"
using namespace attention;

// Where q has no columns, neither have dq and dk, which would have shown the trouble.
TILE_FN bool is_called_for(const auto &trouble, const auto &q) {
    return element(trouble, 0, 0) != 0.0f || q.cols == 0;
}

// Both kernels must get the same bits for a score, however large it is. fma() leaves the compiler no choice
// in rounding.
TILE_FN auto dots_of(const auto &q, const auto &k, float scale, float soft_cap, int capping) {
    auto dots = row_sum(fma(q, k, 0.0f));
    return capping ? squashed(dots * (scale / soft_cap), capping) : dots;
}

// The scores of N pairs from their dots_of(), and -inf for those that are hidden.
template <int N>
TILE_FN auto scores_of(const auto &x, float unit, const auto &query, const auto &key, Index queries,
                       Band band, auto bias, auto allowed) {
    auto added = bias ? gather(bias, query, key) : zeros<N, 1>();
    auto is_seen = (key - query >= band.from) & (key - query < band.to) & (key < band.cols) &
                   (query < queries) & (added != -inf);
    if (allowed)
        is_seen = is_seen & (gather(allowed, query, key) != 0);
    return select(is_seen, fma(x, unit, added), -inf);
}

// A factor of a pair that is seen is 0 only by rounding, so it leaves an infinity as it is.
TILE_FN auto weighted(const auto &factors, const auto &values) {
    return select((factors == 0.0f) & (abs(values) == inf), values, factors * values);
}

TILE_FN auto sum_of_seen(const auto &scores, const auto &terms) {
    return col_sum(select(scores == -inf, 0.0f, terms));
}

// A packed sequence's band as it is for one of its rows, with rows counted from the start of the operands.
TILE_FN Band band_at(Index row, Band band, Rows own, Rows opposite) {
    Index first = opposite.first + clamp(row - own.first + band.from, 0, opposite.count);
    Index end = opposite.first + clamp(row - own.first + band.to, 0, opposite.count);
    return {first - row, end - row, end};
}

// It also finds the top and the total of each query whose lse is coarse.
template <int N, int D>
TILE_FN void fmha_repair_dq(View q, View grad, View k, View v, View lse, View delta, View tops, View logs,
                            View dq, View sinks, View bias, IndexView allowed, IndexView kv_lens,
                            IndexView q_starts, IndexView k_starts, View trouble, Index blocks, Index heads,
                            float limit, Index causality, Index window, float scale, float soft_cap,
                            Const capping, IndexView offset, Index seed, Index threshold, float gain,
                            Const drops) {
    Index batch = unsigned(bid(1)) / unsigned(heads);
    if (is_bad_length(kv_lens, batch, k.rows)) {
        for (Index row = bid(); row < q.rows; row += blocks) {
            store(dq, row, 0, full<1, D>(nan_value));
            store(logs, row, 0, full<1, 1>(nan_value));
        }
        return;
    }
    if (!is_called_for(trouble, q))
        return;
    Band band = band_of(q.rows, key_count(kv_lens, batch, k.rows), causality, window);
    float unit = capping ? soft_cap : scale, sink = sinks ? element(sinks, 0, bid(1) - batch * heads) : -inf;
    for (Index row = bid(); row < q.rows; row += blocks) {
        Rows queries = {0, q.rows}, keys = {0, k.rows};
        if (q_starts) {
            Index number = sequence_of(q_starts, row, q.rows);
            queries = query_rows(q_starts, number, q.rows);
            keys = rows_opposite(k_starts, number, k.rows);
            band = band_at(row, band_of(queries.count, keys.count, causality, window), queries, keys);
        }
        Steps steps = steps_through<N>(band, row, row + 1);
        auto query = full<N, 1>(row);
        auto q_row = load<1, D>(q, row, 0);
        auto top = or_zero(load<1, 1>(lse, row, 0));
        auto log_total = zeros<1, 1>();
        if (any(is_coarse(top, limit))) {
            top = full<1, 1>(sink);
            auto total = full<1, 1>(1.0f);
            for (Index j = steps.first; j < steps.end; ++j) {
                auto x = dots_of(q_row, load<N, D>(k, j, 0), scale, soft_cap, capping);
                auto scores = scores_of<N>(x, unit, query, row_indices<N>(j), q.rows, band, bias, allowed);
                auto new_top = max(top, col_max(scores));
                total = total * exp(top - or_zero(new_top)) + col_sum(exp(scores - or_zero(new_top)));
                top = new_top;
            }
            log_total = log2(total);
            store(tops, row, 0, top);
            store(logs, row, 0, log_total);
        }
        if (any(is_not_finite(load<1, D>(dq, row, 0)))) {
            auto grad_row = load<1, D>(grad, row, 0);
            Draws draws = draws_of(offset, seed, threshold, heads, bid(1), queries, keys.count, k.rows);
            auto sum = zeros<1, D>();
            for (Index j = steps.first; j < steps.end && any(!isnan(sum)); ++j) {
                auto k_rows = load<N, D>(k, j, 0);
                auto x = dots_of(q_row, k_rows, scale, soft_cap, capping);
                auto scores = scores_of<N>(x, unit, query, row_indices<N>(j), q.rows, band, bias, allowed);
                auto weights = exp2((scores - top) * LOG2_E - log_total);
                auto dropped = dropped_by_key<N, 1>(drops, draws, j * N - keys.first, row - queries.first);
                auto gradients =
                    weighted(capping ? weights * (1.0f - x * x) : weights,
                             rises_of(drops, dropped, gain, row_sum(grad_row * load<N, D>(v, j, 0)),
                                      load<1, 1>(delta, row, 0)));
                sum = sum + sum_of_seen(scores, gradients * k_rows);
            }
            store(dq, row, 0, sum * scale);
        }
    }
}
TILE_EXPORT(fmha_repair_dq, 8, 256);

template <int N, int D>
TILE_FN void fmha_repair_dk_dv(View k, View v, View q, View grad, View delta, View tops, View logs, View dk,
                               View dv, View bias, IndexView allowed, IndexView kv_lens, IndexView q_starts,
                               IndexView k_starts, View trouble, Index blocks, Index kv_heads, Index group,
                               Index causality, Index window, float scale, float soft_cap, Const capping,
                               IndexView offset, Index seed, Index threshold, float gain, Const drops) {
    Index batch = unsigned(bid(1)) / unsigned(kv_heads);
    if (is_bad_length(kv_lens, batch, k.rows)) {
        for (Index row = bid(); row < k.rows; row += blocks) {
            store(dk, row, 0, full<1, D>(nan_value));
            store(dv, row, 0, full<1, D>(nan_value));
        }
        return;
    }
    if (!is_called_for(trouble, q))
        return;
    Band band = band_of(q.rows, key_count(kv_lens, batch, k.rows), causality, window);
    for (Index row = bid(); row < k.rows; row += blocks) {
        if (any(is_not_finite(load<1, D>(dk, row, 0) + load<1, D>(dv, row, 0)))) {
            Band seen_by = turned(band, row < band.cols ? q.rows : 0);
            Rows queries = {0, q.rows}, keys = {0, k.rows};
            if (k_starts) {
                Index number = sequence_of(k_starts, row, k.rows);
                keys = query_rows(k_starts, number, k.rows);
                queries = rows_opposite(q_starts, number, q.rows);
                seen_by =
                    band_at(row, turned(band_of(queries.count, keys.count, causality, window), queries.count),
                            keys, queries);
            }
            Steps steps = steps_through<N>(seen_by, row, row + 1);
            auto k_row = load<1, D>(k, row, 0);
            auto v_row = load<1, D>(v, row, 0);
            auto dk_sum = zeros<1, D>();
            auto dv_sum = zeros<1, D>();
            for (Index head = bid(1) * group; head < (bid(1) + 1) * group; ++head) {
                Draws draws =
                    draws_of(offset, seed, threshold, kv_heads * group, head, queries, keys.count, k.rows);
                for (Index j = steps.first; j < steps.end && any(!(isnan(dk_sum) & isnan(dv_sum))); ++j) {
                    auto q_rows = load<N, D>(slice(q, head), j, 0);
                    auto grad_rows = load<N, D>(slice(grad, head), j, 0);
                    auto x = dots_of(q_rows, k_row, scale, soft_cap, capping);
                    auto scores = scores_of<N>(x, capping ? soft_cap : scale, row_indices<N>(j),
                                               full<N, 1>(row), q.rows, turned(seen_by, k.rows),
                                               slice(bias, head), slice(allowed, head));
                    auto weights = exp2((scores - load<N, 1>(slice(tops, head), j, 0)) * LOG2_E -
                                        load<N, 1>(slice(logs, head), j, 0));
                    auto dropped =
                        dropped_by_query<N, 1>(drops, draws, j * N - queries.first, row - keys.first);
                    auto gradients = weighted(capping ? weights * (1.0f - x * x) : weights,
                                              rises_of(drops, dropped, gain, row_sum(grad_rows * v_row),
                                                       load<N, 1>(slice(delta, head), j, 0)));
                    dk_sum = dk_sum + sum_of_seen(scores, gradients * q_rows);
                    dv_sum = dv_sum + sum_of_seen(scores, kept(drops, dropped, weighted(weights, grad_rows)));
                }
            }
            store(dk, row, 0, dk_sum * scale);
            store(dv, row, 0, drops ? dv_sum * gain : dv_sum);
        }
    }
}
TILE_EXPORT(fmha_repair_dk_dv, 8, 256);
