// Four kernels, none of which adds to memory, so their bits repeat. With weights w = exp(score - lse) and
// delta = grad.o, a score's gradient is w * (grad.v - delta). The weights are computed again, tile by tile.
#include "attention/fmha/attention_tile.h"
using namespace attention;

template <int ROWS, int COLS> TILE_FN void fmha_delta(View grad, View o, View delta) {
    auto sum = zeros<ROWS, 1>();
    for (Index j = 0; j < tiles<COLS>(o.cols); ++j)
        sum = sum + row_sum(load<ROWS, COLS>(grad, bid(), j) * load<ROWS, COLS>(o, bid(), j));
    store(delta, bid(), 0, sum);
}
TILE_EXPORT(fmha_delta, 32, 64);

// A block takes one head, with a row of lse and of delta for each batch.
template <int COLS> TILE_FN void fmha_dsinks(View lse, View delta, View sinks, View dsinks) {
    auto sum = zeros<1, COLS>();
    float sink = element(sinks, 0, bid(1));
    for (Index i = 0; i < lse.rows; ++i)
        for (Index j = 0; j < tiles<COLS>(lse.cols); ++j)
            sum = sum - exp(sink - or_zero(load<1, COLS>(lse, i, j, inf))) * load<1, COLS>(delta, i, j);
    store(dsinks, 0, bid(1), row_sum(sum));
}
TILE_EXPORT(fmha_dsinks, 512);

// The gradient of q.k, but for the scale.
TILE_FN auto dot_gradients(const auto &scores, const auto &weights, const auto &excess, float soft_cap,
                           int capped) {
    auto gradients = weights * excess;
    if (capped) {
        auto ratio = scores * (1 / soft_cap);
        gradients = gradients * (1.0f - ratio * ratio);
    }
    return gradients;
}

// A block takes M queries of one head, and meets their keys N at a time.
template <int M, int N, int D, int DV>
TILE_FN void fmha_dq(View q, View grad, View all_k, View all_v, View lse, View delta, View dq, View bias,
                     IndexView allowed, IndexView kv_lens, Index heads, Index causality, Index window,
                     float scale, float soft_cap, Const capped) {
    Index keys = key_count(kv_lens, unsigned(bid(1)) / unsigned(heads), all_k.rows);
    Index i = tiles<M>(q.rows) - 1 - bid(), first = i * M, end = clamp(first + M, 0, q.rows);
    Band band = band_of(q.rows, keys, causality, window);
    Steps steps = steps_through<N>(band, first, end);
    auto q_tile = hold<M, D>(q, i, 0);
    auto grad_tile = hold<M, DV>(grad, i, 0, q_tile);
    auto shift = or_zero(load<M, 1>(lse, i, 0));
    auto deltas = load<M, 1>(delta, i, 0);
    auto sum = zeros<M, D>();
    staged(steps.first, steps.end, down<N, D>(row_range(all_k, 0, keys), 0),
           down<N, DV>(row_range(all_v, 0, keys), 0),
           [&, band, bias, allowed](Index j, const auto &k_tile, const auto &v_tile) {
               auto scores = scored(mma(q_tile, transpose(k_tile), zeros<M, N>()), scale, soft_cap, capped);
               auto weights = exp(masked<M, N>(scores, bias, allowed, i, j) - shift);
               if (!is_inside<N>(band, first, end, j))
                   weights = select(in_band<N>(band, row_indices<M>(i), j), weights, 0.0f);
               auto excess = mma(grad_tile, transpose(v_tile), zeros<M, N>()) - deltas;
               sum = mma(dot_gradients(scores, weights, excess, soft_cap, capped), k_tile, sum);
           });
    store(dq, i, 0, sum * scale);
}
TILE_EXPORT(fmha_dq, 64, 64, 256, 256);

// A block takes M keys of one head, and meets the queries of its group N at a time. So keys are the rows of
// the scores, and the masks come transposed. Wide heads take one launch for dk and another for dv.
template <int M, int N, int D, int DV>
TILE_FN void fmha_dk_dv(View all_k, View all_v, View q, View grad, View lse, View delta, View dk, View dv,
                        View bias, IndexView allowed, IndexView kv_lens, Index kv_heads, Index group,
                        Index causality, Index window, float scale, float soft_cap, Const capped) {
    Index keys = key_count(kv_lens, unsigned(bid(1)) / unsigned(kv_heads), all_k.rows);
    Index i = bid(), first = i * M, end = clamp(first + M, 0, keys);
    Band band = turned(band_of(q.rows, keys, causality, window), q.rows);
    Steps steps = steps_through<N>(band, first, end);
    auto dk_sum = zeros<M, D>();
    auto dv_sum = zeros<M, DV>();
    if (first < keys) {
        auto k_tile = hold<M, D>(row_range(all_k, 0, keys), i, 0);
        auto v_tile = hold<M, DV>(row_range(all_v, 0, keys), i, 0, k_tile);
        for (Index head = bid(1) * group; head < (bid(1) + 1) * group; ++head) {
            auto own_lse = slice(lse, head);
            auto own_delta = slice(delta, head);
            auto own_bias = slice(bias, head);
            auto own_allowed = slice(allowed, head);
            staged(steps.first, steps.end, down<N, D>(slice(q, head), 0), down<N, DV>(slice(grad, head), 0),
                   [&, band, own_lse, own_delta, own_bias, own_allowed, dk, dv](Index j, const auto &q_tile,
                                                                                const auto &grad_tile) {
                       auto shift = or_zero(load<1, N>(own_lse, 0, j));
                       auto deltas = load<1, N>(own_delta, 0, j);
                       auto scores =
                           scored(mma(k_tile, transpose(q_tile), zeros<M, N>()), scale, soft_cap, capped);
                       auto weights = exp(masked<M, N>(scores, own_bias, own_allowed, i, j) - shift);
                       if (!is_inside<N>(band, first, end, j))
                           weights = select(in_band<N>(band, row_indices<M>(i), j), weights, 0.0f);
                       if (dv)
                           dv_sum = mma(weights, grad_tile, dv_sum);
                       if (dk) {
                           auto excess = mma(v_tile, transpose(grad_tile), zeros<M, N>()) - deltas;
                           dk_sum =
                               mma(dot_gradients(scores, weights, excess, soft_cap, capped), q_tile, dk_sum);
                       }
                   });
        }
    }
    auto is_key = row_indices<M>(i) < keys;
    if (dk)
        store(dk, i, 0, select(is_key, dk_sum * scale, 0.0f));
    if (dv)
        store(dv, i, 0, select(is_key, dv_sum, 0.0f));
}
TILE_EXPORT(fmha_dk_dv, 64, 64, 256, 256);
