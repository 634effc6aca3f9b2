// Which of attention's weights dropout takes.
//
// One draw has 16 bits for each of four weights: those of two queries and two keys that are 8 apart. A GPU's
// thread holds all four, whether the queries are a tile's rows or its columns, and its compiler draws once.
#pragma once
#include "common/random_tile.h"
#include <tilegym/tile/attention.h>

namespace attention {

constexpr unsigned APART = 8, PERIOD = 2 * APART;

// For one head's weights.
struct Draws {
    Index first_counter, keys, seed;
    unsigned threshold;
};

// `slice` counts the heads of all batches. A packed sequence, of these queries and so many keys, draws as a
// call of its own, with counters that no other sequence has.
TILE_FN Draws draws_of(const auto &offset, Index seed, Index threshold, Index heads, Index slice,
                       Rows queries, Index keys, Index all_keys) {
    using Wrapping = unsigned long long;
    Index before = heads * queries.first * all_keys + slice * queries.count * keys;
    return {Index(Wrapping(offset ? element(offset, 0, 0) : 0) + Wrapping(before)), keys, seed,
            unsigned(threshold)};
}
// For sequences that are not packed.
TILE_FN Draws draws_of(const auto &offset, Index seed, Index threshold, Index slice, Index queries,
                       Index keys) {
    return draws_of(offset, seed, threshold, 0, slice, Rows{0, queries}, keys, keys);
}

// random_bits() as a loop, since a CPU's stack has no room for all the rounds of so large a tile.
TILE_FN auto random_words(const auto &counter, const auto &second_word, Index seed) {
    auto left = cast<unsigned>(counter);
    auto right = cast<unsigned>(counter >> 32) ^ (unsigned(seed >> 32) * KEY_STEP);
    TILE_UNROLL for (unsigned round = 0; round < 10; ++round) {
        auto mixed = mulhi(left, MULTIPLIER) ^ right ^ (unsigned(seed) + round * KEY_STEP);
        right = left * MULTIPLIER;
        left = mixed;
    }
    return select(second_word, right, left);
}

// How far into a period a tile's side starts. The compiler must see that one of whole periods starts at 0.
template <class Side> TILE_FN unsigned lead_of(Index first, const Side &) {
    return Shape<Side>::ROWS * Shape<Side>::COLS % PERIOD ? unsigned(first) % PERIOD : 0u;
}

// `queries` and `keys` are a row and a column of 0, 1 and so on, which count from the first ones.
TILE_FN auto dropped_among(Draws draws, Index first_query, const auto &queries, Index first_key,
                           const auto &keys) {
    unsigned query_lead = lead_of(first_query, queries), key_lead = lead_of(first_key, keys);
    auto query = cast<unsigned>(queries) + query_lead;
    auto key = cast<unsigned>(keys) + key_lead;
    Index corner = (first_query - query_lead) * draws.keys + (first_key - key_lead);
    // The compiler finds the equal counters if the bit is subtracted, but not all if it is masked off.
    auto counter = (cast<Index>(query - (query & APART)) * draws.keys + corner + draws.first_counter) +
                   cast<Index>(key - (key & APART));
    auto words = random_words(counter, (query & APART) != 0u, draws.seed);
    return select((key & APART) != 0u, words >> 16u, words & 0xffffu) < draws.threshold;
}

// For a tile whose rows are queries, and for one whose rows are keys.
template <int M, int N>
TILE_FN auto dropped_by_query(Const drops, Draws draws, Index first_query, Index first_key) {
    TILE_IF (drops)
        return dropped_among(draws, first_query, iota_rows<M>(), first_key, iota_cols<N>());
    else
        return full<M, N>(false);
}
template <int M, int N>
TILE_FN auto dropped_by_key(Const drops, Draws draws, Index first_key, Index first_query) {
    TILE_IF (drops)
        return dropped_among(draws, first_query, iota_cols<N>(), first_key, iota_rows<M>());
    else
        return full<M, N>(false);
}

// Zeros where a weight is dropped, even for NaN.
TILE_FN auto kept(Const drops, const auto &dropped, const auto &tile) {
    TILE_IF (drops)
        return select(dropped, 0.0f, tile);
    else
        return tile;
}
template <int M, int N> TILE_FN auto kept_at(Const drops, Draws draws, Patch<M, N> at, const auto &tile) {
    return kept(drops, dropped_by_query<M, N>(drops, draws, at.top, at.j * N), tile);
}

// From grad.v to the factor by which a weight gives its score's gradient.
TILE_FN auto rises_of(Const drops, const auto &dropped, float gain, const auto &along, const auto &deltas) {
    TILE_IF (drops)
        return select(dropped, 0.0f, along) * gain - deltas;
    else
        return along - deltas;
}

} // namespace attention
