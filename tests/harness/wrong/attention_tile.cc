// Attention as a first attempt would have it: a block takes M queries, and meets their keys N at a time.
#include "attention_faults_tile.h"
#include <tilegym/tile/tile.h>
using namespace tile;

template <int M, int N, int D>
TILE_FN void attention(View q, View k, View v, View o, float scale, float gain, Index causal, Const fault) {
    Index first = bid() * M,
          shift = causal ? k.rows - q.rows : k.rows; // query r sees the keys up to r + shift
    Index end = first + M + shift < k.rows ? first + M + shift : k.rows;
    Index steps = end > 0 ? tiles<N>(end - (fault == DROPS_A_LONE_KEY && k.rows > N)) : 0;

    auto q_tile = hold<M, D>(q, bid(), 0);
    auto top = full<M, 1>(-inf);
    auto total = zeros<M, 1>();
    auto sum = zeros<M, D>();
    staged(0, steps, down<N, D>(k, 0), down<N, D>(v, 0),
           [&, k, o](Index j, const auto &k_tile, const auto &v_tile) {
               auto scores = mma(q_tile, transpose(k_tile), zeros<M, N>()) * scale;
               // A tile whose last key the first query sees needs no mask.
               Index last_key = j * N + N - 1 + (fault == TAKES_TILES_FOR_SQUARE) * (M - N);
               if (last_key > first + shift + (fault == MASK_OFF_BY_ONE) || j * N + N > k.rows) {
                   auto keys = col_indices<N>(j);
                   scores = select((keys <= row_indices<M>(bid()) + shift) & (keys < k.rows), scores, -inf);
               }
               auto new_top = max(top, row_max(scores));
               auto offset = select(new_top == -inf, 0.0f, new_top);
               auto fade = exp(top - offset);
               auto weights = exp(scores - offset);
               top = new_top;
               total = total * fade + row_sum(weights);
               sum = mma(weights, v_tile, sum * fade);
               if (fault == SUMS_IN_16_BITS)
                   sum = round_to(o, sum);
               if (fault == TOTALS_IN_16_BITS)
                   total = round_to(o, total);
           });
    store(o, bid(), 0, sum * select(total == 0.0f, 0.0f, gain / total));
}
TILE_EXPORT(attention, 64, 64, 64);
