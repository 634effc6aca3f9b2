// Token i adds k[i] u[i] to the state, where u[i] is beta[i] times what the state lacks of v[i]. That depends
// on the u before it, so a chunk's u solve a triangular system. With S as the chunk finds it,
//     lack = v - fades k S
//     o = fades q S scale + to_o lack
//     the next S = fades[last] S + transpose(to_state) lack
// One kernel works out fades, to_o and to_state for all chunks at once. The other takes the chunks in turn.
#include "scans/gated_delta_rule/chunk_tile.h"
using namespace delta_rule;

// A block takes one chunk of one head. The gates only scale the rows and columns of the system, and so those
// of its inverse: they can wait until the end.
template <int C, int D>
TILE_FN void delta_rule_chunks(View q, View k, View to_state, View to_o, View fades, View g, View beta,
                               IndexView offsets, float scale) {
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
    store(fades, bid(), 0, fades_across(sums));
    auto keys = mma(transpose(low), k_tile, mma(transpose(high), k_tile, zeros<C, D>()));
    store(to_state, bid(), 0, keys * (fades_to_end(sums) * strength));

    auto factors = transpose(strength * scale);
    auto dots = select(is_seen<C>(), mma(q_tile, transpose(k_tile), zeros<C, C>()), 0.0f);
    auto weights = times_inverse<C>(k, dots, high, low) * factors;
    store(to_o, bid(), 0, select(is_seen<C>(), weights * fades_between(sums), 0.0f));
}
TILE_EXPORT(delta_rule_chunks, 64, 256);

// A block takes M columns of v through one sequence and head. All is transposed, so that the state and the
// lack stay in registers, as left operands.
template <int M, int C, int D>
TILE_FN void delta_rule_scan(View q, View k, View v, View to_state, View to_o, View fades, View o,
                             View initial_state, View final_state, View spoilt, IndexView offsets,
                             float scale) {
    Tokens own = sequence_of<C>(offsets, k.rows);
    Index part = bid();
    auto own_o = rows_of(o, own);
    auto state = first_state<M, D>(initial_state, offsets, k.rows);
    auto step = [&, own_o](Index chunk, const auto &q_tile, const auto &k_tile, const auto &v_tile,
                           const auto &to_state_tile, const auto &to_o_tile, const auto &fades_tile) {
        auto recalled = mma(state, transpose(k_tile), zeros<M, C>());
        auto lack = values_of(transpose(v_tile)) - recalled * values_of(fades_tile);
        auto out = mma(state, transpose(q_tile), zeros<M, C>());
        auto fade = values_of(fades_tile);
        store_transposed(own_o, chunk, part, mma(lack, transpose(to_o_tile), out * (fade * scale)));
        state = mma(lack, to_state_tile, state * subtile<1, 1>(fade, 0, C - 1));
    };
    staged(0, tiles<C>(own.count), down<C, D>(rows_of(q, own), 0), down<C, D>(rows_of(k, own), 0),
           down<C, M>(rows_of(v, own), part), down<C, D>(slots_of<C>(to_state, own), 0),
           down<C, C>(slots_of<C>(to_o, own), 0), down<1, C>(slots_of<1>(fades, own), 0), step);
    bool is_spoilt = any(isnan(row_sum(state * 0.0f)));
    store(spoilt, part, 0, full<M, 1>(is_spoilt ? 1.0f : 0.0f));
    if (final_state && !is_spoilt) // it may be the initial state, which the next kernel needs
        store(final_state, part, 0, state);
}
TILE_EXPORT(delta_rule_scan, 64, 64, 256);

// A chunk's products multiply later tokens by zero, which does not hide NaN or inf. So columns whose state
// came out not finite are done again, token by token. Without `spoilt` all columns are. A block takes
// M of them; v and o come transposed.
template <int M, int D>
TILE_FN void delta_rule_by_tokens(View q, View k, View v, View g, View beta, View o, View initial_state,
                                  View final_state, View spoilt, IndexView offsets, float scale) {
    if (spoilt && element(spoilt, bid() * M, 0) == 0.0f)
        return;
    Tokens own = sequence_of<1>(offsets, k.rows);
    auto state = first_state<M, D>(initial_state, offsets, k.rows);
    for (Index token = own.first; token < own.first + own.count; ++token) {
        auto key = load<1, D>(k, token, 0);
        auto gate = load<1, 1>(g, token, 0);
        // A GPU's exp may err the same way each time, which would add up over a long memory.
        state = state * select(gate > -0.5f, 1.0f + expm1(gate), exp(gate));
        auto update = (load<M, 1>(v, bid(), token) - row_sum(state * key)) * load<1, 1>(beta, token, 0);
        state = select(cols_within<D>(k, 0), state + update * key, 0.0f);
        store(o, bid(), token, row_sum(state * load<1, D>(q, token, 0)) * scale);
    }
    if (final_state)
        store(final_state, bid(), 0, state);
}
TILE_EXPORT(delta_rule_by_tokens, 32, 256);
