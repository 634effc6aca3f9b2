// Each block takes one group, which is a slice: its rows are channels. It passes over them twice, and the
// second time they mostly come from the L2.
#include "norms/common/rescaling_tile.h"

TILE_FN float sum_of(const auto &column) { return item(col_sum(column)); }

// The mean of the first tile, about which the squares cancel only a little. It is found from the maximum, so
// that it is exact for a constant group, and by halves, which cannot overflow.
template <int ROWS, int COLS> TILE_FN float pivot_of(auto x) {
    float count = float((x.rows < ROWS ? x.rows : ROWS) * (x.cols < COLS ? x.cols : COLS));
    auto halves = load<ROWS, COLS>(x, 0, 0, -inf) * 0.5f;
    float top = item(col_max(row_max(halves)));
    float pivot = 2 * (top + sum_of(row_sum(select(halves == -inf, 0.0f, (halves - top) / count))));
    return abs(pivot) < inf ? pivot : 0.0f;
}

// Of (x - pivot) * unit.
struct Moments {
    float mean, variance;
};
template <int ROWS, int COLS> TILE_FN Moments moments_of(auto x, float pivot, float unit) {
    auto sums = zeros<ROWS, 1>(), squares = zeros<ROWS, 1>();
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j) {
            auto part = load<ROWS, COLS>(x, i, j, pivot) * unit - pivot * unit;
            sums += row_sum(part);
            squares += row_sum(part * part);
        }
    }
    float count = float(x.rows * x.cols), mean = sum_of(sums) / count;
    float variance = sum_of(squares) / count - mean * mean;
    return {mean, variance < 0 ? variance * 0 : variance};
}

template <int ROWS, int COLS>
TILE_FN void group_norm(View x, View weight, View bias, View y, View mean, View rstd, float eps) {
    float pivot = pivot_of<ROWS, COLS>(x);
    auto moments = moments_of<ROWS, COLS>(x, pivot, 1.0f);
    // Values about a larger pivot than this cannot differ so little that the squares are lost.
    float spread = moments.variance + eps + (abs(pivot) < 0x1p-30f ? 0.0f : 1.0f);
    float unit = item(unit_for<1>(full<1, 1>(spread)));
    if (unit != 1.0f)
        moments = moments_of<ROWS, COLS>(x, pivot, unit);
    float rstd_unit = moments.variance == 0 ? 1.0f : unit; // a constant group has only eps, which must stay
    float scale = rsqrt(moments.variance + rstd_unit * eps * rstd_unit);
    if (mean)
        store(mean, 0, 0, full<1, 1>((pivot * unit + moments.mean) / unit));
    if (rstd)
        store(rstd, 0, 0, full<1, 1>(scale * rstd_unit));
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        auto gain = full<ROWS, 1>(scale), offset = zeros<ROWS, 1>();
        if (weight)
            gain = gain * load<ROWS, 1>(weight, i, 0);
        if (bias)
            offset = load<ROWS, 1>(bias, i, 0);
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j)
            store(y, i, j, (load<ROWS, COLS>(x, i, j) * unit - pivot * unit - moments.mean) * gain + offset);
    }
}
TILE_EXPORT(group_norm, 4, 256);

template <int ROWS> TILE_FN auto channel_gains(auto weight, Index i) {
    auto gain = full<ROWS, 1>(1.0f);
    if (weight)
        gain = load<ROWS, 1>(weight, i, 0);
    return gain;
}

// The first pass also gives this image's shares of dweight and dbias.
template <int ROWS, int COLS>
TILE_FN void group_norm_backward(View grad, View x, View means, View rstds, View weight, View dx,
                                 View weight_shares, View bias_shares) {
    float mean = element(means, 0, 0), rstd = element(rstds, 0, 0);
    auto along = zeros<ROWS, 1>(), level = zeros<ROWS, 1>();
    auto normal = [=](Index i, Index j) { // by halves, since x - mean may overflow
        return (load<ROWS, COLS>(x, i, j, mean) * 0.5f - mean * 0.5f) * (2 * rstd);
    };
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        auto products = zeros<ROWS, 1>(), sums = zeros<ROWS, 1>();
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j) {
            auto g = load<ROWS, COLS>(grad, i, j);
            products += row_sum(g * normal(i, j));
            sums += row_sum(g);
        }
        if (weight_shares)
            store(weight_shares, i, 0, products);
        if (bias_shares)
            store(bias_shares, i, 0, sums);
        along += products * channel_gains<ROWS>(weight, i);
        level += sums * channel_gains<ROWS>(weight, i);
    }
    float count = float(x.rows * x.cols), mean_along = sum_of(along) / count,
          mean_level = sum_of(level) / count;
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        auto gain = channel_gains<ROWS>(weight, i);
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j)
            store(dx, i, j,
                  (load<ROWS, COLS>(grad, i, j) * gain - mean_level - normal(i, j) * mean_along) * rstd);
    }
}
TILE_EXPORT(group_norm_backward, 4, 256);
