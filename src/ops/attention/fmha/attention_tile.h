// The steps that attention kernels share: which keys a query sees, and the softmax over them, tile by tile.
#pragma once
#include <tilegym/tile/tile.h>

namespace attention {
using namespace tile;

enum Causality { NOT_CAUSAL, BOTTOM_RIGHT, TOP_LEFT };

TILE_FN Index clamp(Index value, Index least, Index most) {
    return value < least ? least : value < most ? value : most;
}

TILE_FN Index key_count(const auto &kv_lens, Index batch, Index capacity) {
    return kv_lens ? clamp(element(kv_lens, 0, batch), 0, capacity) : capacity;
}

// Some tiles along a row of scores.
struct Steps {
    Index first, end;
};

// The scores that count: row r has the columns from r + from up to r + to, of those below `cols`.
struct Band {
    Index from, to, cols;
};

// With queries for rows, and keys for columns.
TILE_FN Band band_of(Index queries, Index keys, Index causality, Index window) {
    Index to = causality == NOT_CAUSAL ? keys : causality == TOP_LEFT ? 1 : keys - queries + 1;
    return {window > 0 ? to - window : -queries, to, keys};
}

// The same scores, with the columns for rows.
TILE_FN Band turned(Band band, Index rows) { return {1 - band.to, 1 - band.from, rows}; }

// The tiles of N columns in which the rows from `top` up to `bottom` have a score.
template <int N> TILE_FN Steps steps_through(Band band, Index top, Index bottom) {
    Index first = clamp(top + band.from, 0, band.cols), end = clamp(bottom - 1 + band.to, 0, band.cols);
    return {first / N, first < end ? tiles<N>(end) : first / N};
}

// Whether those rows have every score in tile j.
template <int N> TILE_FN bool is_inside(Band band, Index top, Index bottom, Index j) {
    return bottom - 1 + band.from <= j * N && (j + 1) * N <= top + band.to && (j + 1) * N <= band.cols;
}

// Which scores of tile j count. `rows` is a column of positions.
template <int N> TILE_FN auto in_band(Band band, const auto &rows, Index j) {
    Index left = j * N, width = clamp(band.cols - left, 0, N);
    auto within_tile = [&](Index offset) {
        return cast<int>(min(max(rows + (offset - left), Index(0)), width));
    };
    auto cols = cast<int>(iota_cols<N>());
    return (cols >= within_tile(band.from)) & (cols < within_tile(band.to));
}

// From q.k to a score. `capped` is a Const.
TILE_FN auto scored(const auto &dots, float scale, float soft_cap, int capped) {
    return capped ? tanh(dots * (scale / soft_cap)) * soft_cap : dots * scale;
}

// Tile (i, j) of the scores, under an additive mask or a boolean one, if either is there.
template <int M, int N>
TILE_FN auto masked(auto scores, const auto &bias, const auto &allowed, Index i, Index j) {
    if (bias)
        scores = scores + load<M, N>(bias, i, j);
    if (allowed)
        scores = select(load<M, N>(allowed, i, j) != 0, scores, -inf);
    return scores;
}

// What to subtract before exp: a row that has met nothing yet must give zeros, not NaN.
TILE_FN auto or_zero(const auto &top) { return select(top == -inf, 0.0f, top); }

// One step of the online softmax. Each row has met scores up to `top`, whose weights exp(score - top) add up
// to `total`, and have made `sum`. This brings all three to the new top, and gives the new scores' weights.
TILE_FN auto absorb(const auto &scores, auto &top, auto &total, auto &sum) {
    auto new_top = max(top, row_max(scores));
    auto fade = exp(top - or_zero(new_top));
    auto weights = exp(scores - or_zero(new_top));
    top = new_top;
    total = total * fade + row_sum(weights);
    sum = sum * fade;
    return weights;
}

// Ends it: adds the sink, a scalar or a column that is -inf for none, and divides `sum`. Gives the lse.
TILE_FN auto conclude(const auto &top, const auto &total, auto &sum, const auto &sink) {
    auto shift = or_zero(max(top, sink));
    auto fade = exp(top - shift);
    auto all = total * fade + exp(sink - shift);
    sum = sum * select(all == 0.0f, 0.0f, fade / all);
    return shift + log(all);
}

} // namespace attention
