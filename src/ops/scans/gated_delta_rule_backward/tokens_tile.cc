// The gradients of each token's operands, from what the scans of states_tile.cc have left for its chunk.
// A token reads the state by its query and by its key, and writes to it by its key. What it reads was either
// in S, or written by a token of the same chunk; what it writes is read within the chunk, or reaches dS.
#include "scans/gated_delta_rule/chunk_tile.h"
using namespace delta_rule;

// The columns of `notes`, which has a row for each token of a chunk.
enum { FADE, FADE_TO_END, DG_WITHIN };

// This block's tiles of a scan's result, of which each chunk has `height` rows.
template <int C, int W> TILE_FN auto tiles_of_chunk(const auto &result, Index height, Index slab) {
    Index head = bid(1), top = bid() * (height / C);
    return picked<C, W>(result, [=](Index part) { return Pick{head, top + part, slab}; });
}

// In both kernels a block takes one chunk of one head: C columns of v at a time, and W of q and k. The first
// takes the pairs of tokens. It leaves the gradients of q k' in `ddots`, and those of k k' in `dlikeness`.
template <int C, int W>
TILE_FN void delta_rule_pair_gradients(View q, View k, View grad, View misses, View pulls, View ddots,
                                       View dlikeness, View notes, View dv, View dbeta, View g, View beta,
                                       IndexView offsets, Index height, float scale) {
    Tokens own = chunk_of<C>(offsets, k.rows);
    if (own.count == 0)
        return;
    auto gates = load<C, 1>(rows_of(g, own), 0, 0);
    auto strength = load<C, 1>(rows_of(beta, own), 0, 0);
    auto by_query = zeros<C, C>(), by_key = zeros<C, C>();
    staged(0, tiles<C>(grad.cols), tiles_of_chunk<C, C>(misses, height, 0),
           tiles_of_chunk<C, C>(pulls, height, 0), across<C, C>(rows_of(grad, own), 0),
           [&](Index part, const auto &miss, const auto &pull, const auto &grad_tile) {
               by_query = mma(grad_tile, miss, by_query);
               by_key = mma(transpose(pull), miss, by_key);
               store(rows_of(dv, own), 0, part, values_of(transpose(pull)) * strength);
           });
    auto is_own = cast<int>(iota_cols<C>()) == cast<int>(iota_rows<C>());
    store(rows_of(dbeta, own), 0, 0, row_sum(select(is_own, by_key, 0.0f)));

    auto sums = sums_of<C>(gates);
    store(notes, bid(), FADE, fades_down(sums));
    store(notes, bid(), FADE_TO_END, fades_to_end(sums));
    auto written = fades_between(sums) * transpose(strength);
    by_query = select(is_seen<C>(), by_query * written * scale, 0.0f);
    by_key = select(is_earlier<C>(), by_key * written * -strength, 0.0f);
    store(ddots, bid(), 0, by_query);
    store(dlikeness, bid(), 0, by_key);

    // A gate scales whatever is written before its token, and read by that token or a later one. Its gradient
    // sums just those terms, so it stays accurate where a strong gate makes it tiny.
    auto dots = zeros<C, C>(), likeness = zeros<C, C>();
    staged(0, tiles<W>(k.cols), across<C, W>(rows_of(q, own), 0), across<C, W>(rows_of(k, own), 0),
           [&](Index, const auto &q_tile, const auto &k_tile) {
               dots = mma(q_tile, transpose(k_tile), dots);
               likeness = mma(k_tile, transpose(k_tile), likeness);
           });
    auto pairs = select(is_earlier<C>(), fma(by_query, dots, by_key * likeness), 0.0f);
    store(notes, bid(), DG_WITHIN, transpose(col_sum(select(is_seen<C>(), row_cumsum(pairs) - pairs, 0.0f))));
}
TILE_EXPORT(delta_rule_pair_gradients, 64, 64);

// The second adds what passes through S and dS.
template <int C, int W>
TILE_FN void delta_rule_token_gradients(View q, View k, View grad, View misses, View pulls, View states,
                                        View dstates, View ddots, View dlikeness, View notes, View dq,
                                        View dk, View dg, View beta, IndexView offsets, Index height,
                                        float scale) {
    Tokens own = chunk_of<C>(offsets, k.rows);
    if (own.count == 0)
        return;
    auto strength = load<C, 1>(rows_of(beta, own), 0, 0);
    auto fade = load<C, 1>(notes, bid(), FADE), fade_to_end = load<C, 1>(notes, bid(), FADE_TO_END);
    auto dg_within = load<C, 1>(notes, bid(), DG_WITHIN);
    auto whole_fade = load<1, 1>(notes, bid() * C + C - 1, FADE);
    Pick own_tile = {bid(1), bid(), 0};
    auto in_every_step = [=](const auto &scratch) {
        return picked<C, C>(scratch, [=](Index) { return own_tile; });
    };

    // The terms of dg: what a token reads of S, what it writes for dS, and what S itself leaves for dS.
    auto from_start = zeros<C, 1>(), to_end = zeros<C, 1>(), throughout = zeros<C, 1>();
    for (Index slab = 0; slab < tiles<W>(k.cols); ++slab) {
        auto query_read = zeros<C, W>(), key_read = zeros<C, W>(), key_written = zeros<C, W>();
        staged(0, tiles<C>(grad.cols), tiles_of_chunk<C, W>(states, height, slab),
               tiles_of_chunk<C, W>(dstates, height, slab), tiles_of_chunk<C, C>(misses, height, 0),
               tiles_of_chunk<C, C>(pulls, height, 0), across<C, C>(rows_of(grad, own), 0),
               [&](Index, const auto &state, const auto &dstate, const auto &miss, const auto &pull,
                   const auto &grad_tile) {
                   query_read = mma(grad_tile, state, query_read);
                   key_read = mma(transpose(pull), state, key_read);
                   key_written = mma(transpose(miss), dstate, key_written);
                   throughout += row_sum(values_of(state) * values_of(dstate));
               });
        staged(slab, slab + 1, across<C, W>(rows_of(q, own), 0), across<C, W>(rows_of(k, own), 0),
               in_every_step(ddots), in_every_step(dlikeness),
               [&](Index, const auto &q_tile, const auto &k_tile, const auto &by_query, const auto &by_key) {
                   query_read = query_read * (fade * scale);
                   from_start += row_sum(query_read * values_of(q_tile));
                   store(rows_of(dq, own), 0, slab, mma(by_query, k_tile, query_read));

                   key_read = key_read * -(fade * strength);
                   key_written = key_written * (fade_to_end * strength);
                   auto keys = values_of(k_tile);
                   from_start += row_sum(key_read * keys);
                   to_end += row_sum(key_written * keys);
                   auto sum = mma(transpose(by_key), k_tile, mma(by_key, k_tile, key_read + key_written));
                   store(rows_of(dk, own), 0, slab, mma(transpose(by_query), q_tile, sum));
               });
    }
    auto dg_beyond = col_sum(select(is_seen<C>(), from_start, to_end) + throughout * whole_fade);
    store(rows_of(dg, own), 0, 0, dg_within + transpose(dg_beyond));
}
TILE_EXPORT(delta_rule_token_gradients, 64, 64);

template <int R, int W> TILE_FN void fill(const auto &view, float value) {
    for (Index i = 0; i < tiles<R>(view.rows); ++i)
        for (Index j = 0; j < tiles<W>(view.cols); ++j)
            store(view, i, j, full<R, W>(value));
}

// A chunk's products spread NaN to some tokens that do not depend on it, and not to others. So where a scan
// has met a flaw, all that sequence's gradients for that head become NaN. Without `flaws`, they all become
// zero. A block takes one sequence and head.
template <int R, int W>
TILE_FN void delta_rule_overwrite(View dq, View dk, View dv, View dg, View dbeta, View dinitial_state,
                                  View flaws, IndexView offsets) {
    if (flaws) {
        auto found = zeros<R, W>();
        for (Index j = 0; j < tiles<W>(flaws.cols); ++j)
            found += load<R, W>(flaws, 0, j);
        if (!any(isnan(found)))
            return;
    }
    float value = flaws ? nan_value : 0.0f;
    Tokens own = sequence_of<1>(offsets, dq.rows);
    fill<R, W>(rows_of(dq, own), value);
    fill<R, W>(rows_of(dk, own), value);
    fill<R, W>(rows_of(dv, own), value);
    fill<R, 1>(rows_of(dg, own), value);
    fill<R, 1>(rows_of(dbeta, own), value);
    if (dinitial_state)
        fill<R, W>(dinitial_state, value);
}
TILE_EXPORT(delta_rule_overwrite, 8, 32);
