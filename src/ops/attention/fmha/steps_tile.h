// For kernels with a loop of their own over the tiles of scores: those of decoding, and of the gradients.
#pragma once
#include "attention/fmha/attention_tile.h"

namespace attention {

// The same scores, with the columns for rows.
TILE_FN Band turned(Band band, Index rows) { return {1 - band.to, 1 - band.from, rows}; }

// Which scores of tile j count. `rows` is a column of positions.
template <int N> TILE_FN auto in_band(Band band, const auto &rows, Index j) {
    Index left = j * N, width = clamp(band.cols - left, 0, N);
    auto within_tile = [&](Index offset) {
        return cast<int>(min(max(rows + (offset - left), Index(0)), width));
    };
    auto cols = cast<int>(iota_cols<N>());
    return (cols >= within_tile(band.from)) & (cols < within_tile(band.to));
}

// For each row, whether it holds NaN or inf.
TILE_FN auto is_not_finite(const auto &tile) { return isnan(row_sum(tile * 0.0f)); }

// From q.k to a score. `capping` is a Const.
TILE_FN auto scored(const auto &dots, float scale, float soft_cap, int capping) {
    return capping ? squashed(dots * (scale / soft_cap), capping) * soft_cap : dots * scale;
}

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

} // namespace attention
