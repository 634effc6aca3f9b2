// row_top for rows that lie in one warp. Each thread sorts its own keys once, so that a pick costs two
// reductions of one value each.
#pragma once
#include <tilegym/tile/cuda/reduce.h>

namespace tile::ranking {

template <int COUNT, int COLS>
constexpr bool picks_in_warp = ROW_WARPS == 1 && COUNT >= 4 && Tile<int, 1, COLS>::HELD_COLS <= 16;

// Batcher's odd-even merge sort, from the step that merges sorted runs of SIZE by comparing across GAP.
template <int SIZE = 1, int GAP = 1, class Key, int N>
TILE_FN void sort_own(Key (&keys)[N], int (&places)[N]) {
    if constexpr (SIZE < N) {
        TILE_UNROLL for (int a = GAP % SIZE, b = a + GAP; b < N; ++a, ++b) {
            if (a / (2 * SIZE) != b / (2 * SIZE) || (a - GAP % SIZE) % (2 * GAP) >= GAP)
                continue;
            Key first = keys[a], second = keys[b];
            int left = places[a], right = places[b];
            bool swaps = second > first;
            if (SIZE > 1) // at first, the places are in order
                swaps |= (second == first) & (right < left);
            keys[a] = scalar::max(first, second);
            keys[b] = scalar::min(first, second);
            places[a] = swaps ? right : left;
            places[b] = swaps ? left : right;
        }
        sort_own<GAP == 1 ? 2 * SIZE : SIZE, GAP == 1 ? 2 * SIZE : GAP / 2>(keys, places);
    }
}

template <class Key, int ROWS, int COLS, int COUNT>
TILE_FN void pick_in_warp(const Tile<Key, ROWS, COLS> &tile, Tile<Key, ROWS, COUNT> &best_keys,
                          Tile<int, ROWS, COUNT> &best_places) {
    constexpr int HELD = Tile<Key, ROWS, COLS>::HELD_COLS, NOWHERE = 0x7fffffff;
    if (is_producer())
        return;
    for_held<ROWS, 1>([&](int r, int) {
        Key keys[HELD];
        int places[HELD];
        for_held<1, COLS>([&](int, int c) {
            keys[c] = has_col<COLS>(c) ? tile.held[r][c] : neutral_for<Key>(true);
            places[c] = first_col<COLS>() + col_step(c);
        });
        sort_own(keys, places);
        TILE_UNROLL for (int slot = 0; slot < COUNT; ++slot) {
            Key best = fold_lanes<ROW_LANES>(keys[0], FoldMax());
            int place = fold_lanes<ROW_LANES>(keys[0] == best ? places[0] : NOWHERE, FoldMin());
            bool won = places[0] == place;
            TILE_UNROLL for (int c = 0; c < HELD; ++c) {
                keys[c] = !won ? keys[c] : c + 1 < HELD ? keys[c + 1] : neutral_for<Key>(true);
                places[c] = !won ? places[c] : c + 1 < HELD ? places[c + 1] : NOWHERE;
            }
            if (thread_col() == slot / RUN % THREAD_COLS) {
                best_keys.held[r][slot / MAP_COLS * RUN + slot % RUN] = best;
                best_places.held[r][slot / MAP_COLS * RUN + slot % RUN] = place;
            }
        }
    });
}

} // namespace tile::ranking
