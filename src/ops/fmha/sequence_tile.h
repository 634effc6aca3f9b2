// Which rows of q, and of k and v, belong to one sequence of a batch.
#pragma once
#include "fmha/attention_tile.h"

namespace attention {

struct Rows {
    Index first, count;
};

// Packed sequences are numbered from 1. Numbers 0 and B + 1 are the rows before them and after them.
TILE_FN Rows query_rows(const auto &starts, Index number, Index all) {
    Index first = starts && number > 0 ? clamp(element(starts, 0, number - 1), 0, all) : 0;
    Index end = starts && number < starts.cols ? clamp(element(starts, 0, number), first, all) : all;
    return {first, end - first};
}

// Queries that are in no sequence get no keys.
TILE_FN Rows key_rows(const auto &starts, const auto &kv_lens, Index number, Index all) {
    Rows rows = query_rows(starts, number, all);
    bool is_spare = starts && (number == 0 || number == starts.cols);
    return {rows.first, is_spare ? 0 : key_count(kv_lens, number, rows.count)};
}

} // namespace attention
