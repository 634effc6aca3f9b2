// Which rows of q, and of k and v, belong to one sequence of a batch.
#pragma once
#include "attention/fmha/attention_tile.h"

namespace attention {

// Packed sequences are numbered from 1. Numbers 0 and B + 1 are the rows before them and after them.
TILE_FN Index first_row_of(const auto &starts, Index number, Index all) {
    return starts && number > 0 ? clamp(element(starts, 0, number - 1), 0, all) : 0;
}

TILE_FN Rows query_rows(const auto &starts, Index number, Index all) {
    Index first = first_row_of(starts, number, all);
    Index end = starts && number < starts.cols ? clamp(element(starts, 0, number), first, all) : all;
    return {first, end - first};
}

// The rows on the other side of a packed sequence. Rows that are in no sequence have none.
TILE_FN Rows rows_opposite(const auto &starts, Index number, Index all) {
    Rows rows = query_rows(starts, number, all);
    return {rows.first, number == 0 || number == starts.cols ? 0 : rows.count};
}

TILE_FN Index sequence_of(const auto &starts, Index row, Index all) {
    Index low = 0, high = starts.cols;
    while (low < high) {
        Index middle = (low + high + 1) / 2;
        if (first_row_of(starts, middle, all) <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

struct SequenceTile {
    Index sequence, from_last;
};

// A block's tile of M queries in a batch. Packed sequences share one batch, and each is given room for one
// more tile than lie between its start and the next, so a tile may be none of its sequence's.
template <int M>
TILE_FN SequenceTile find_tile(const auto &starts, Index batch, Index all, Index block = bid()) {
    Index low = 0, high = starts ? starts.cols : 0, first_tile = 0;
    Index n = starts ? all / M + starts.cols - block : block;
    while (low < high) {
        Index middle = (low + high + 1) / 2, its_first_tile = first_row_of(starts, middle, all) / M + middle;
        if (its_first_tile <= n)
            low = middle, first_tile = its_first_tile;
        else
            high = middle - 1;
    }
    Index last = tiles<M>(query_rows(starts, low, all).count) - 1;
    return {batch + low, starts ? last - (n - first_tile) : n};
}

// Queries that are in no sequence get no keys.
TILE_FN Rows key_rows(const auto &starts, const auto &kv_lens, Index number, Index all) {
    Rows rows = query_rows(starts, number, all);
    bool is_spare = starts && (number == 0 || number == starts.cols);
    return {rows.first, is_spare ? 0 : key_count(kv_lens, number, rows.count)};
}

} // namespace attention
