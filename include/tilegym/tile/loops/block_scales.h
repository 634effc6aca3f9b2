// Scales that change along K, which multiply() must so apply step by step.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {
namespace inner {

constexpr int SCALED_BLOCK = 128;

struct NoScales {
    static constexpr bool ARE_GIVEN = false;
    TILE_FN NoScales of_group(Index, Index, Index) const { return {}; }
};

template <class A, class B> struct BlockScales {
    static constexpr bool ARE_GIVEN = true;
    A of_a;
    B of_b;

    // Those of the j-th N columns of b, in the k-th block.
    template <int N> TILE_FN auto of_columns(Index j, Index k) const {
        if constexpr (SCALED_BLOCK % N == 0)
            return load<1, 1>(of_b, j / (SCALED_BLOCK / N), k);
        else
            return gather(of_b, col_indices<N>(j) / SCALED_BLOCK, k);
    }
    TILE_FN auto of_group(Index top, Index rows, Index group) const {
        return BlockScales<decltype(row_range(of_a, top, rows)), B>{row_range(of_a, top, rows),
                                                                    slice(of_b, group)};
    }
};

} // namespace inner

// Row r of `of_a` has a scale for each 128 elements in row r of a. Row n of `of_b` has one for each 128 x 128
// block in the n-th 128 columns of b.
template <class A, class B> TILE_FN inner::BlockScales<A, B> block_scales(A of_a, B of_b) {
    return {of_a, of_b};
}

} // namespace tile
