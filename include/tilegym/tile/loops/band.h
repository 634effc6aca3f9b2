// Which keys a query sees, and how blocks divide the queries.
#pragma once
#include <tilegym/tile/loops/rowwise.h>

namespace tile {

TILE_FN Index clamp(Index value, Index least, Index most) {
    return value < least ? least : value < most ? value : most;
}

// The scores that count: row r has the columns from r + from up to r + to, of those below `cols`.
struct Band {
    Index from, to, cols;
};

// Queries are the rows, and keys the columns.
TILE_FN Band every_key(Index queries, Index keys) { return {-queries, keys, keys}; }
// The last query stands at the last key. A window keeps that many keys, up to the query's own; 0 keeps all.
TILE_FN Band causal(Index queries, Index keys, Index window = 0) {
    Index to = keys - queries + 1;
    return {window > 0 ? to - window : -queries, to, keys};
}

// Some rows of a view.
struct Rows {
    Index first, count;
};

// The n-th tile of M queries, from the last, which under a causal mask takes longest. Where M is an odd
// number of warpgroups, the tiles are moved up so that it is the first and shortest that is left nearly
// empty.
template <int M> TILE_FN Rows queries_of(Index all, Index n = bid()) {
    Index spare = M > 64 && M % 128 ? (tiles<M>(all) * M - all) / 64 * 64 : 0;
    Index top = n < 0 ? all : (tiles<M>(all) - 1 - n) * M - spare, first = clamp(top, 0, all);
    return {first, clamp(top + M, first, all) - first};
}

// Some tiles along a row of scores.
struct Steps {
    Index first, end;
};

// The tiles of N columns in which the rows from `top` up to `bottom` have a score.
template <int N> TILE_FN Steps steps_through(Band band, Index top, Index bottom) {
    Index first = clamp(top + band.from, 0, band.cols), end = clamp(bottom - 1 + band.to, 0, band.cols);
    return {first / N, first < end ? tiles<N>(end) : first / N};
}

// The tiles that neither edge of the band cuts in those rows. A loop asks in each step, so this is kept
// short.
struct Inside {
    unsigned first, count;
};
template <int N> TILE_FN Inside steps_inside(Band band, Index top, Index bottom) {
    Index first = tiles<N>(clamp(bottom - 1 + band.from, 0, band.cols)),
          end = clamp(top + band.to, 0, band.cols) / N;
    return {unsigned(first), first < end && band.cols < Index(N) << 31 ? unsigned(end - first) : 0};
}
TILE_FN bool is_cut(Inside inside, Index j) { return unsigned(j) - inside.first >= inside.count; }

// Sets the scores that the band leaves out to -inf, in the j-th tile of the M rows from `top` on.
template <int M, int N> TILE_FN auto hide_outside(const auto &scores, Band band, Index top, Index j) {
    auto width = int(clamp(band.cols - j * N, 0, N));
    auto edge = [&](Index offset) {
        return min(max(cast<int>(iota_rows<M>()) + int(clamp(top + offset - j * N, -M, N)), 0), width);
    };
    return inner::keep_between<N>(scores, edge(band.from), edge(band.to));
}

} // namespace tile
