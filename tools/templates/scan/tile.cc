// Each block takes M columns of v through one sequence and head, C tokens at a time. All is transposed, so
// that the state stays in registers, as the left operand of mma.
#include <tilegym/tile/scan.h>
using namespace tile;

template <int M, int C, int D>
TILE_FN void OP_NAME_tile(View q, View k, View v, View o, View g, View initial_state, View final_state,
                          IndexView offsets) {
    Tokens own = sequence_of<C>(offsets, k.rows);
    Index part = bid();
    auto own_g = rows_of(g, own);
    auto own_o = rows_of(o, own);
    auto state = first_state<M, D>(initial_state, offsets, k.rows);
    auto step = [&, own_g, own_o](Index chunk, const auto &q_tile, const auto &k_tile, const auto &v_tile) {
        auto down_to = summed_gates(load<C, 1>(own_g, chunk, 0));
        auto across_to = transpose(down_to);
        auto total = subtile<1, 1>(across_to, 0, C - 1);
        // What each token of the chunk, down, gives to itself and each later one, across.
        auto weights = mma(k_tile, transpose(q_tile), zeros<C, C>()) * exp(across_to - down_to);
        weights = select(iota_rows<C>() <= iota_cols<C>(), weights, 0.0f);
        auto out = mma(state, transpose(q_tile), zeros<M, C>()) * exp(across_to);
        store_transposed(own_o, chunk, part, mma(transpose(v_tile), weights, out));
        state = mma(values_of(transpose(v_tile)) * exp(total - across_to), k_tile, state * exp(total));
    };
    staged(0, tiles<C>(own.count), down<C, D>(rows_of(q, own), 0), down<C, D>(rows_of(k, own), 0),
           down<C, M>(rows_of(v, own), part), step);
    if (final_state)
        store(final_state, part, 0, state);
}
TILE_EXPORT(OP_NAME_tile, 64, 64, 256);
