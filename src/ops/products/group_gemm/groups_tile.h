// Numbers the tiles of c group by group. The rows past the last end count as one more group.
#pragma once
#include <tilegym/tile/tile.h>

struct Group {
    tile::Index number = -1, first_row = 0, rows = 0, first_tile = 0, tile_count = 0;
};

// Walks on from `group` to the one that holds the n-th tile; if none does, to the one after the last.
template <int M, int N, class Ends, class C>
TILE_FN Group find_group(Group group, tile::Index n, const Ends &ends, const C &c) {
    using namespace tile;
    while (group.number <= ends.cols && n >= group.first_tile + group.tile_count) {
        Index number = group.number + 1, first = group.first_row + group.rows, end = c.rows;
        if (number < ends.cols)
            end = element(ends, 0, number);
        Index rows = end < first ? 0 : end < c.rows ? end - first : c.rows - first;
        group = {number, first, rows, group.first_tile + group.tile_count, tiles<M>(rows) * tiles<N>(c.cols)};
    }
    return group;
}
