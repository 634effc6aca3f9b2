// A block takes M queries of one head, and meets their keys twice, N at a time: for the softmax's totals, and
// for the gradients. lse would not do for the totals, since a large mask rounds them away.
#include "attention/fmha/dropout/dropout_tile.h"
#include "attention/fmha/steps_tile.h"
using namespace attention;

template <int M, int N, int D, int DV>
TILE_FN void fmha_dmask(View q, View grad, View all_k, View all_v, View o, View mask, View dmask, View sinks,
                        IndexView kv_lens, Index heads, Index causality, Index window, float scale,
                        float soft_cap, Const capping, IndexView offset, Index seed, Index threshold,
                        float gain, Const drops) {
    constexpr int WIDTH = 16;
    Index i = bid(), batch = unsigned(bid(1)) / unsigned(heads), keys = key_count(kv_lens, batch, all_k.rows);
    Band band = band_of(q.rows, keys, causality, window);
    auto deltas = zeros<M, 1>();
    for (Index j = 0; j < tiles<WIDTH>(o.cols); ++j)
        deltas += row_sum(load<M, WIDTH>(grad, i, j) * load<M, WIDTH>(o, i, j));
    auto q_tile = hold<M, D>(q, i, 0);
    auto grad_tile = hold<M, DV>(grad, i, 0);
    auto scores_of = [&, band, mask](Index j, const auto &k_tile) {
        auto added = load<M, N>(mask, i, j);
        auto x = scored(mma(q_tile, transpose(k_tile), zeros<M, N>()), scale, soft_cap, capping) + added;
        return hide_outside<M, N>(select(added == -inf, -inf, x), band, i * M, j);
    };

    auto top = full<M, 1>(sinks ? element(sinks, 0, bid(1) - batch * heads) : -inf);
    auto total = exp(top - or_zero(top));
    staged(0, tiles<N>(keys), down<N, D>(all_k, 0), [&, scores_of](Index j, const auto &k_tile) {
        auto no_sum = zeros<M, 1>();
        absorb(scores_of(j, k_tile), top, total, no_sum);
    });
    float hidden = is_bad_length(kv_lens, batch, all_k.rows) ? nan_value : 0.0f;
    Draws draws = draws_of(offset, seed, threshold, bid(1), q.rows, all_k.rows);
    staged(0, tiles<N>(all_k.rows), down<N, D>(all_k, 0), down<N, DV>(all_v, 0),
           [&, dmask, scores_of, draws](Index j, const auto &k_tile, const auto &v_tile) {
               auto x = scores_of(j, k_tile);
               auto along = mma(grad_tile, transpose(v_tile), zeros<M, N>());
               auto rises =
                   rises_of(drops, dropped_by_query<M, N>(drops, draws, i * M, j * N), gain, along, deltas);
               store(dmask, i, j, select(x == -inf, hidden, exp(x - top) / total * rises));
           });
}
TILE_EXPORT(fmha_dmask, 64, 64, 256, 256);
