// Each block takes ROWS whole rows: one pass for the mean, one for the variance about it, one to write. The
// mean of large values is coarse in f32, so the second pass also measures by how much it is off.
#include <tilegym/tile/tile.h>
using namespace tile;

// Both later passes use this, so that a GPU can keep it in place of x.
template <int COLS> TILE_FN auto centre(const auto &x, Index j, const auto &mean) {
    return select(cols_within<COLS>(x.view, j), x.at(j) - mean, 0.0f);
}

template <int ROWS, int COLS>
TILE_FN void layer_norm(View in, View weight, View bias, View out, View mean_out, View rstd, float eps) {
    auto x = sweep<ROWS, COLS>(in);
    auto total = zeros<ROWS, 1>(), excess = zeros<ROWS, 1>(), squares = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j)
        total = total + row_sum(x.at(j));
    auto mean = total / float(in.cols);
    for (Index j = 0; j < x.tiles; ++j) {
        auto centred = centre<COLS>(x, j, mean);
        excess = excess + row_sum(centred);
        squares = squares + row_sum(centred * centred);
    }
    auto mean_error = excess / float(in.cols), variance = squares / float(in.cols) - mean_error * mean_error;
    auto scale = rsqrt(select(variance < 0.0f, 0.0f, variance) + eps);
    if (mean_out)
        store(mean_out, bid(), 0, mean);
    if (rstd)
        store(rstd, bid(), 0, scale);
    for (Index j = 0; j < x.tiles; ++j) {
        auto y = (centre<COLS>(x, j, mean) - mean_error) * scale;
        if (weight)
            y = y * load<1, COLS>(weight, 0, j);
        if (bias)
            y = y + load<1, COLS>(bias, 0, j);
        store(out, bid(), j, y);
    }
}
TILE_EXPORT(layer_norm, 8, 128);
