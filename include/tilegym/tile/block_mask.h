// Attention over the blocks of keys that a list names: docs/attention.md.
#pragma once
#include <tilegym/tile/attention.h>

namespace tile {

constexpr int MASK_BLOCK = 128; // queries, and keys

// The i-th block of queries has counts[0, i] blocks of keys, which begin row i of `blocks`.
template <class Counts, class Blocks> struct Listed {
    Counts counts;
    Blocks blocks;
};
template <class Counts, class Blocks> TILE_FN Listed<Counts, Blocks> listed(Counts counts, Blocks blocks) {
    return {counts, blocks};
}

namespace inner {

// The blocks of one line of two lists, end to end. The partial ones come last, so that Hopper takes them
// first. Ints leave the registers that the sums need.
template <class Whole, class Partial> struct ListedKeys {
    Whole whole;
    Partial partial;
    Index keys;
    int line, wholes; // the second is negative if a count is bad

    // Both give a key's row in k, which is negative for a bad block.
    TILE_FN Index operator()(Index place) const {
        int n = int(unsigned(place) / MASK_BLOCK);
        Index block = n < wholes                                 ? element(whole, line, n)
                      : wholes >= 0 && n - wholes < partial.cols ? element(partial, line, n - wholes)
                                                                 : -1;
        return block < 0 || block >= tiles<MASK_BLOCK>(keys)
                   ? -1
                   : int(block) * MASK_BLOCK + int(unsigned(place) % MASK_BLOCK);
    }
    template <auto R> TILE_FN auto operator()(const Tile<Index, R, 1> &place) const {
        auto n = place / Index(MASK_BLOCK);
        auto block = select(n < Index(wholes), gather(whole, Index(line), n, -1),
                            gather(partial, Index(line), n - Index(wholes), -1));
        return select((block >= 0) & (block < tiles<MASK_BLOCK>(keys)) & (wholes >= 0),
                      block * MASK_BLOCK + place % Index(MASK_BLOCK), Index(-1));
    }
};

} // namespace inner

// attend() for this block's queries. They see every key of the `whole` blocks, and those of the `partial`
// blocks for which sees(patch) is true. A count or a block that is out of range gives NaN.
template <int M, int N, int D, int DV>
TILE_FN Tile<float, M, 1> attend_blocks(auto q, auto k, auto v, auto o, auto whole, auto partial, float scale,
                                        auto score, auto sees) {
    static_assert(MASK_BLOCK % M == 0 && MASK_BLOCK % N == 0, "the plan must set the hint has_block_mask");
    Rows own = queries_of<M>(q.rows);
    Index line = own.first / MASK_BLOCK;
    Index whole_count = element(whole.counts, 0, line), partial_count = element(partial.counts, 0, line);
    bool is_bad = whole_count < 0 || whole_count > whole.blocks.cols || partial_count < 0 ||
                  partial_count > partial.blocks.cols;
    inner::ListedKeys<decltype(whole.blocks), decltype(partial.blocks)> key_at{
        whole.blocks, partial.blocks, k.rows, int(line), is_bad ? -1 : int(whole_count)};
    auto masked_score = [=](auto dots, auto at) {
        constexpr int ROWS = Shape<decltype(dots)>::ROWS, COLS = Shape<decltype(dots)>::COLS;
        int first = int(key_at(at.j * COLS));
        bool is_partial = int(unsigned(at.j) / (MASK_BLOCK / COLS)) >= key_at.wholes;
        at.j = first < 0 ? 0 : unsigned(first) / COLS;
        Tile<float, ROWS, COLS> x = score(dots, at);
        if (is_partial)
            x = select(sees(at), x, -inf);
        if (first < 0 || first + COLS > k.rows)
            x = select(cast<int>(iota_cols<COLS>()) < int(first < 0 ? 0 : clamp(k.rows - first, 0, COLS)), x,
                       first < 0 ? nan_value : -inf);
        return x;
    };
    Index keys = int(is_bad ? 1 : whole_count + partial_count) * MASK_BLOCK;
    return attend<M, N, D, DV>(q, reordered(k, keys, key_at), reordered(v, keys, key_at), o, own,
                               every_key(q.rows, keys), scale, masked_score);
}

} // namespace tile
