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

// What a step needs to know of the n-th block: its first key, plus these flags.
enum : int { PARTIAL_BLOCK = 1, CUT_BLOCK = 2, BAD_BLOCK = 4 };
TILE_FN int describe_block(const auto &key_at, int n) {
    Index first = key_at(Index(n) * MASK_BLOCK);
    if (first < 0)
        return BAD_BLOCK | CUT_BLOCK;
    return int(first) | (n >= key_at.wholes ? PARTIAL_BLOCK : 0) |
           (first + MASK_BLOCK > key_at.keys ? CUT_BLOCK : 0);
}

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
#ifdef TILE_TARGET_CUDA
    // The look-up would hold up the softmax. The shuffle keeps its addresses from living across steps.
    int foreseen = 0;
    auto foresee = [&foreseen, key_at](Index j) {
        foreseen = inner::describe_block(key_at, inner::uniform(unsigned(j) / (MASK_BLOCK / N)));
        asm volatile("" : "+r"(foreseen)); // or the compiler would put it off until it is used
    };
    auto block_at = [&foreseen, key_at](int n, bool is_step) {
        return is_step ? foreseen : inner::describe_block(key_at, n);
    };
    inner::Foreseeing<decltype(key_at), decltype(foresee)> row_of{key_at, foresee};
#else
    auto block_at = [=](int n, bool) { return inner::describe_block(key_at, n); };
    auto row_of = key_at;
#endif
    auto masked_score = [=](auto dots, auto at) {
        constexpr int ROWS = Shape<decltype(dots)>::ROWS, COLS = Shape<decltype(dots)>::COLS;
        constexpr unsigned STEPS = MASK_BLOCK / COLS;
        int block = block_at(int(unsigned(at.j) / STEPS), COLS > 1);
        at.j = unsigned(block) / MASK_BLOCK * STEPS + unsigned(at.j) % STEPS;
        Tile<float, ROWS, COLS> x = score(dots, at);
        if (block & inner::PARTIAL_BLOCK)
            x = select(sees(at), x, -inf);
        if (block & inner::CUT_BLOCK) {
            bool is_named = !(block & inner::BAD_BLOCK);
            x = select(cast<int>(iota_cols<COLS>()) <
                           int(is_named ? clamp(k.rows - at.j * COLS, 0, COLS) : 0),
                       x, is_named ? -inf : nan_value);
        }
        return x;
    };
    Index keys = int(is_bad ? 1 : whole_count + partial_count) * MASK_BLOCK;
    return attend<M, N, D, DV>(q, reordered(k, keys, row_of), reordered(v, keys, key_at), o, own,
                               every_key(q.rows, keys), scale, masked_score);
}

} // namespace tile
