// A long row is cut into groups of neighbours. Its k greatest elements lie in the k groups whose maxima are
// greatest, so one launch finds the maxima, the next lists those groups, and the last reads only them.
#pragma once
#include <tilegym/tile/tile.h>

constexpr int LEAST_GROUP_BITS = 3, LEAST_GROUP = 1 << LEAST_GROUP_BITS;

// The block's row, and its tile within that row, where a row has `cols` to share out.
template <int COLS> TILE_FN tile::Place place_along(tile::Index cols) {
    auto block = unsigned(tile::bid()), across = unsigned(tile::tiles<COLS>(cols));
    return {block / across, block % across};
}

// The columns of the j-th GROUPS groups, a group to a row.
template <int GROUPS, int SIZE> TILE_FN auto cols_of_groups(tile::Index j) {
    return tile::row_indices<GROUPS>(j) * SIZE + tile::iota_cols<SIZE>();
}

// The columns of tile j, when the first `count` groups of a row's list lie side by side. Each has 2^bits
// elements. Past the last, the columns are negative.
template <int COLS>
TILE_FN auto listed_cols(auto list, tile::Index row, tile::Index count, tile::Index bits, tile::Index j) {
    using namespace tile;
    auto places = cast<int>(iota_cols<COLS>());
    auto runs = cast<Index>(places >> LEAST_GROUP_BITS) + j * (COLS / LEAST_GROUP);
    auto slots = runs >> (bits - LEAST_GROUP_BITS);
    auto groups = cast<Index>(gather(list, row, select(slots < count, slots, Index(-1)), -1));
    return ((groups - slots) << bits) + (runs << Index(LEAST_GROUP_BITS)) +
           cast<Index>(places & (LEAST_GROUP - 1));
}

// One scan, or one sum, counts two masks of a tile in 16 bits each.
TILE_FN auto paired(const auto &first, const auto &second) {
    using namespace tile;
    static_assert(Shape<decltype(first & second)>::COLS < 1 << 16);
    return cast<unsigned>(first) + (cast<unsigned>(second) << 16u);
}
TILE_FN auto first_count(const auto &counts) { return counts & 0xffffu; }
TILE_FN auto second_count(const auto &counts) { return counts >> 16u; }
