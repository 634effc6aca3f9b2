// Random numbers that depend on a counter and a seed alone.
#pragma once
#include <tilegym/tile/tile.h>
using namespace tile;

constexpr unsigned MULTIPLIER = 0xd256d193, KEY_STEP = 0x9e3779b9;

// One of the two words of Philox 2x32 (Salmon and others, 2011). The recursion unrolls its rounds.
template <int ROUNDS>
TILE_FN auto philox(const auto &left, const auto &right, unsigned key, const auto &second_word) {
    if constexpr (ROUNDS == 0)
        return select(second_word, right, left);
    else
        return philox<ROUNDS - 1>(mulhi(left, MULTIPLIER) ^ right ^ key, left * MULTIPLIER, key + KEY_STEP,
                                  second_word);
}

TILE_FN auto random_bits(const auto &counter, const auto &second_word, Index seed) {
    auto high = cast<unsigned>(counter >> 32) ^ (unsigned(seed >> 32) * KEY_STEP); // the key has only 32 bits
    return philox<10>(cast<unsigned>(counter), high, unsigned(seed), second_word);
}
