// Each block takes ROWS whole rows: one pass for the mean, one for the variance about it, one to write. The
// mean of large values is coarse in f32, so the second pass also measures by how much it is off.
#include "norms/common/gains_tile.h"
#include "norms/common/rescaling_tile.h"

// Later passes read (x - mean) * unit - rest, where `rest` is what a rescaled row's mean still lacks. Rows
// that the sweep holds are changed in place, by recentre and rescale, so that a GPU keeps one copy of them.
template <int COLS> TILE_FN void recentre(auto &x, const auto &mean) {
    if (rows_fit<COLS>(x.view))
        x.held = select(cols_within<COLS>(x.view, 0), x.held - mean, 0.0f);
}
template <int COLS>
TILE_FN auto centred(const auto &x, Index j, const auto &mean, bool rescaled, const auto &unit,
                     const auto &rest) {
    if (rows_fit<COLS>(x.view))
        return x.at(j);
    auto part = x.at(j) - mean;
    if (rescaled)
        part = part * unit - rest;
    return select(cols_within<COLS>(x.view, j), part, 0.0f);
}

// Finds the variance, which is infinite or NaN after an overflow, and the mean's error.
template <int ROWS, int COLS>
TILE_FN auto variance_of(const auto &x, const auto &mean, bool rescaled, const auto &unit, const auto &rest,
                         auto &mean_error) {
    auto excess = zeros<ROWS, 1>(), squares = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = centred<COLS>(x, j, mean, rescaled, unit, rest);
        excess = excess + row_sum(part);
        squares = squares + row_sum(part * part);
    }
    mean_error = excess / float(x.view.cols);
    auto variance = squares / float(x.view.cols) - mean_error * mean_error;
    return select(variance < 0.0f, variance * 0.0f, variance);
}

template <int ROWS, int COLS>
TILE_FN void layer_norm(View in, View weight, View bias, View out, View mean_out, View rstd, float eps,
                        Const is_shifted, float weight_shift) {
    auto x = sweep<ROWS, COLS>(in);
    auto total = zeros<ROWS, 1>(), rest = zeros<ROWS, 1>(), mean_error = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j)
        total = total + row_sum(x.at(j));
    auto mean = total / float(in.cols);
    mean = select(abs(mean) < 0x1p100f, mean, 0.0f); // or x - mean could overflow; the squares still do
    recentre<COLS>(x, mean);
    auto variance = variance_of<ROWS, COLS>(x, mean, false, 1.0f, rest, mean_error);

    // Values about a larger mean than this cannot differ so little that the squares are lost.
    auto unit = unit_for<ROWS>(select(abs(mean) < 0x1p-30f, variance + eps, variance + eps + 1.0f));
    bool rescaled = any(unit != 1.0f);
    if (rescaled) {
        rescale<COLS>(x, unit);
        total = zeros<ROWS, 1>();
        for (Index j = 0; j < x.tiles; ++j)
            total = total + row_sum(centred<COLS>(x, j, mean, true, unit, rest));
        rest = select(unit == 1.0f, 0.0f, total / float(in.cols));
        recentre<COLS>(x, rest);
        variance = variance_of<ROWS, COLS>(x, mean, true, unit, rest, mean_error);
    }

    auto rstd_unit = select(variance == 0.0f, 1.0f, unit); // a constant row has only eps, which must stay
    auto scale = rsqrt(variance + rstd_unit * eps * rstd_unit);
    if (mean_out)
        store(mean_out, bid(), 0, mean + rest / unit);
    if (rstd)
        store(rstd, bid(), 0, scale * rstd_unit);
    for (Index j = 0; j < x.tiles; ++j) {
        auto y = (centred<COLS>(x, j, mean, rescaled, unit, rest) - mean_error) * scale;
        if (weight)
            y = y * gains<COLS>(weight, j, is_shifted, weight_shift);
        if (bias)
            y = y + load<1, COLS>(bias, 0, j);
        store(out, bid(), j, y);
    }
}
TILE_EXPORT(layer_norm, 8, 128);
