// The backward pass's two scans, and what they need of each chunk. Token i adds k[i] beta[i] miss[i] to the
// state, where miss[i] is what the state lacks of v[i] just then. The gradient of beta[i] miss[i] is pull[i].
// With S as a chunk finds the state, and dS as the gradient of the state that it leaves,
//     lack = v - fades k S
//     miss = to_miss lack
//     the next S = fades[last] S + transpose(to_state) beta lack
//     pull = transpose(to_o) grad + to_state dS
//     the dS before = fades[last] dS + transpose(readers) grad - transpose(k) fades beta to_state dS
// Unlike the forward pass's, to_o and to_state have no factor of beta, which may be 0 and needs a gradient.
#include "scans/gated_delta_rule/chunk_tile.h"
using namespace delta_rule;

// The halves of a chunk's row of `factors`.
enum { FADES, STRENGTHS };
template <int C> TILE_FN auto half_of(const auto &row, Index half) {
    return subtile<1, C>(values_of(row), 0, half);
}
template <int C> TILE_FN auto last_fade(const auto &row) {
    return subtile<1, 1>(half_of<C>(row, FADES), 0, C - 1);
}

// A block takes one chunk of one head. `readers` are the queries as they meet S: what the tokens before have
// overwritten is taken off here, since among like keys that cancels too much to be left to rounded factors.
template <int C, int D>
TILE_FN void delta_rule_backward_chunks(View q, View k, View to_state, View readers, View to_o, View to_miss,
                                        View factors, View g, View beta, IndexView offsets, float scale) {
    Tokens own = chunk_of<C>(offsets, k.rows);
    if (own.count == 0)
        return;
    auto gates = load<C, 1>(rows_of(g, own), 0, 0);
    auto strength = load<C, 1>(rows_of(beta, own), 0, 0);
    auto k_tile = hold<C, D>(rows_of(k, own), 0, 0);
    auto q_tile = hold<C, D>(rows_of(q, own), 0, 0);
    auto inverse = invert_unit_lower(mma(k_tile, transpose(k_tile), zeros<C, C>()) * strength);
    auto high = as_staged(k, inverse);
    auto low = as_staged(k, inverse - round_to(k, inverse));

    auto sums = sums_of<C>(gates);
    auto strength_across = transpose(strength);
    store(factors, bid(), FADES, fades_across(sums));
    store(factors, bid(), STRENGTHS, strength_across);
    auto between = select(is_seen<C>(), fades_between(sums), 0.0f);
    auto fade = fades_down(sums), to_end = fades_to_end(sums);

    auto likeness = select(is_earlier<C>(), mma(k_tile, transpose(k_tile), zeros<C, C>()), 0.0f);
    auto overwritten = times_inverse<C>(k, likeness, high, low) * strength_across;
    store(to_miss, bid(), 0, select(is_earlier<C>(), -overwritten, 1.0f) * between);

    auto dots = select(is_seen<C>(), mma(q_tile, transpose(k_tile), zeros<C, C>()), 0.0f);
    auto weights = times_inverse<C>(k, dots, high, low);
    store(to_o, bid(), 0, weights * between * scale);
    auto taken = -weights * strength_across;
    store(readers, bid(), 0, mma(taken, k_tile, values_of(q_tile)) * (fade * scale));

    auto keys = mma(transpose(low), k_tile, mma(transpose(high), k_tile, zeros<C, D>()));
    store(to_state, bid(), 0, keys * to_end);
}
TILE_EXPORT(delta_rule_backward_chunks, 64, 256);

// In both scans a block takes M columns of v through one sequence and head, all transposed. It leaves a tile
// for each chunk, and a column of `flaws`: zeros, or NaN where a value was not finite. A head has `parts`
// blocks.
template <int M, int C, int D>
TILE_FN void delta_rule_states(View k, View v, View to_state, View to_miss, View factors, View states,
                               View misses, View initial_state, View flaws, IndexView offsets, Index parts) {
    Tokens own = sequence_of<C>(offsets, k.rows);
    Index part = bid();
    auto state = first_state<M, D>(initial_state, offsets, k.rows);
    auto step = [&](Index chunk, const auto &k_tile, const auto &v_tile, const auto &to_state_tile,
                    const auto &to_miss_tile, const auto &factors_tile) {
        Index place = (own.slot + chunk) * parts + part;
        store(states, place, 0, state);
        auto recalled = mma(state, transpose(k_tile), zeros<M, C>());
        auto lack = values_of(transpose(v_tile)) - recalled * half_of<C>(factors_tile, FADES);
        store(misses, place, 0, mma(lack, transpose(to_miss_tile), zeros<M, C>()));
        state = mma(lack * half_of<C>(factors_tile, STRENGTHS), to_state_tile,
                    state * last_fade<C>(factors_tile));
    };
    staged(0, tiles<C>(own.count), down<C, D>(rows_of(k, own), 0), down<C, M>(rows_of(v, own), part),
           down<C, D>(slots_of<C>(to_state, own), 0), down<C, C>(slots_of<C>(to_miss, own), 0),
           down<1, 2 * C>(slots_of<1>(factors, own), 0), step);
    store(flaws, part, 0, row_sum(state * 0.0f));
}
TILE_EXPORT(delta_rule_states, 64, 64, 256);

template <int M, int C, int D>
TILE_FN void delta_rule_state_gradients(View k, View grad, View readers, View to_state, View to_o,
                                        View factors, View dstates, View pulls, View grad_final_state,
                                        View dinitial_state, View flaws, IndexView offsets, Index parts) {
    Tokens own = sequence_of<C>(offsets, k.rows);
    Index part = bid();
    auto dstate = first_state<M, D>(grad_final_state, offsets, k.rows);
    // A staged loop only counts up, so each chunk is one. Hopper's producer still fetches ahead.
    for (Index chunk = tiles<C>(own.count) - 1; chunk >= 0; --chunk) {
        Tokens now = {own.first + chunk * C, clamp(own.count - chunk * C, 0, C), own.slot + chunk};
        auto step = [&](Index, const auto &k_tile, const auto &grad_tile, const auto &readers_tile,
                        const auto &to_state_tile, const auto &to_o_tile, const auto &factors_tile) {
            store(dstates, now.slot * parts + part, 0, dstate);
            auto from_later = mma(dstate, transpose(to_state_tile), zeros<M, C>());
            auto reach = half_of<C>(factors_tile, FADES) * half_of<C>(factors_tile, STRENGTHS);
            dstate = mma(from_later * -reach, k_tile, dstate * last_fade<C>(factors_tile));
            store(pulls, now.slot * parts + part, 0, mma(transpose(grad_tile), to_o_tile, from_later));
            dstate = mma(transpose(grad_tile), readers_tile, dstate);
        };
        // Both are 1. On sm_80 a deep state spills if the compiler knows that, and a shallow one if not.
        Index steps = D > 128 ? tiles<C>(now.count) : 1;
        staged(0, steps, down<C, D>(rows_of(k, now), 0), down<C, M>(rows_of(grad, now), part),
               down<C, D>(slots_of<C>(readers, now), 0), down<C, D>(slots_of<C>(to_state, now), 0),
               down<C, C>(slots_of<C>(to_o, now), 0), down<1, 2 * C>(slots_of<1>(factors, now), 0), step);
    }
    store(flaws, part, 0, row_sum(dstate * 0.0f));
    if (dinitial_state)
        store(dinitial_state, part, 0, dstate);
}
TILE_EXPORT(delta_rule_state_gradients, 64, 64, 256);
