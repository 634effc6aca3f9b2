// How blocks divide decoding: by sequence, by KV head, by split of the keys, and by tile of query rows.
#pragma once
#include "fmha/attention_tile.h"

namespace attention {

struct Share {
    Index sequence, head; // a head of the cache
    Index group;          // the two as one number
    Index part;           // this split's slice of the partial results
    Index row_tile;
    Index length;     // of the sequence
    Index first, end; // this split's keys; it may have none
};

// The last `reach` keys of the sequence are dealt out in whole tiles. That follows its length in this run, so
// a short sequence in a large cache still spreads over its splits.
template <int KEYS>
TILE_FN Share find_share(Index block, Index row_tiles, Index splits, Index heads, const auto &kv_lens,
                         Index capacity, Index reach) {
    unsigned part = unsigned(block) / unsigned(row_tiles), group = part / unsigned(splits),
             sequence = group / unsigned(heads);
    Index length = key_count(kv_lens, sequence, capacity), begin = clamp(length - reach, 0, length);
    Index split = part - group * splits, first_tile = begin / KEYS, count = tiles<KEYS>(length) - first_tile;
    return {sequence,
            group - sequence * heads,
            group,
            part,
            block - part * row_tiles,
            length,
            clamp((first_tile + count * split / splits) * KEYS, begin, length),
            clamp((first_tile + count * (split + 1) / splits) * KEYS, begin, length)};
}

// The slice of the cache that holds the share's n-th page, or -1 if the table names no page there. Without a
// table, each sequence is one page.
TILE_FN Index find_page(Share share, Index n, const auto &page_table, Index pages, Index heads) {
    Index page = page_table ? element(page_table, share.sequence, n) : share.sequence;
    return page >= 0 && page < pages ? page * heads + share.head : -1;
}

} // namespace attention
