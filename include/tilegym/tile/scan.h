// Scans over chunks of tokens: docs/scans.md. `offsets` is tg_scan's, which has a row for each head.
#pragma once
#include <tilegym/tile/loops/band.h>

namespace tile {

// Some tokens of one sequence. `slot` is where the first of their chunks lies in a tg_chunk_scratch.
struct Tokens {
    Index first, count, slot;
};

namespace inner {

// Whatever the offsets hold, the sequences lie within the tokens, and leave none out.
TILE_FN Index start_of(const auto &offsets, Index sequence, Index all) {
    return sequence == 0                            ? 0
           : offsets && sequence + 1 < offsets.cols ? clamp(element(offsets, 0, sequence), 0, all)
                                                    : all;
}

// A packed sequence has one slot more than there are chunks' ends within it, which is always enough.
template <int C> TILE_FN Tokens tokens_in(const auto &offsets, Index sequence, Index all) {
    Index first = start_of(offsets, sequence, all), end = start_of(offsets, sequence + 1, all);
    return {first, clamp(end - first, 0, all), first / C + sequence};
}

} // namespace inner

// For tg_plan_scan's kernel: this block's sequence, among `all` tokens.
template <int C> TILE_FN Tokens sequence_of(const auto &offsets, Index all) {
    return inner::tokens_in<C>(offsets, offsets ? unsigned(bid(1)) / unsigned(offsets.rows) : 0, all);
}

// For tg_plan_chunks's kernel: this block's chunk, which may be empty.
template <int C> TILE_FN Tokens chunk_of(const auto &offsets, Index all) {
    Index low = 0, high = offsets ? offsets.cols - 2 : 0;
    while (low < high) {
        Index middle = (low + high + 1) / 2;
        if (inner::start_of(offsets, middle, all) / C + middle <= bid())
            low = middle;
        else
            high = middle - 1;
    }
    Tokens sequence = inner::tokens_in<C>(offsets, low, all);
    Index before = clamp((bid() - sequence.slot) * C, 0, sequence.count);
    return {sequence.first + before, clamp(sequence.count - before, 0, C), bid()};
}

// Those tokens' rows of a view, and their chunks' ROWS rows each of a tg_chunk_scratch.
TILE_FN auto rows_of(const auto &view, Tokens own) { return row_range(view, own.first, own.count); }
template <int ROWS> TILE_FN auto slots_of(const auto &scratch, Tokens own) {
    return row_range(scratch, own.slot * ROWS, scratch.rows - own.slot * ROWS);
}

// This block's M x D tile of the state. It is NaN unless the offsets rise from 0 to `all`.
template <int M, int D> TILE_FN auto first_state(const auto &initial, const auto &offsets, Index all) {
    auto flaw = zeros<1, 1>();
    if (offsets) {
        constexpr int ROWS = 64, COLS = 16;
        bool spans = element(offsets, 0, 0) == 0 && element(offsets, 0, offsets.cols - 1) == all;
        auto falls = full<ROWS, COLS>(spans ? 0.0f : 1.0f);
        auto top = full<1, 1>(Index(0));
        for (Index i = 0; i < tiles<ROWS * COLS>(offsets.cols); ++i) {
            auto at = row_indices<ROWS>(i) * COLS + iota_cols<COLS>();
            falls = select(gather(offsets, top, at, all) > gather(offsets, top, at + 1, all), 1.0f, falls);
        }
        flaw = select(col_max(row_max(falls)) > 0.0f, nan_value, flaw);
    }
    return (initial ? load<M, D>(initial, bid(), 0) : zeros<M, D>()) + flaw;
}

// The running sum of a column of gates, which are logarithms of decays. A gate that leaves nothing, such as
// -inf, is raised to one that leaves next to nothing, so that differences of the sums stay accurate.
TILE_FN auto summed_gates(const auto &gates) { return col_cumsum(select(gates < -32.0f, -32.0f, gates)); }

// Stores a tile as its transpose. It is turned in the view's type, which takes less than turning floats.
TILE_FN void store_transposed(const auto &view, Index i, Index j, const auto &tile) {
    store(view, i, j, values_of(transpose(as_staged(view, tile))));
}

} // namespace tile
