// Each block takes one group, which is a slice: its rows are channels. It passes over them twice, and the
// second time they mostly come from the L2.
#include "norms/common/rescaling_tile.h"
#include <tilegym/tile/loops/row_parts.h>

TILE_FN float sum_of(const auto &column) { return item(col_sum(column)); }

// Of (x - pivot) * unit.
struct Moments {
    float mean, variance;
};
template <int ROWS, int COLS> TILE_FN Moments moments_of(auto x, float pivot, float unit) {
    auto sums = zeros<ROWS, 1>(), squares = zeros<ROWS, 1>();
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j) {
            auto part = load<ROWS, COLS>(x, i, j, pivot) * unit - pivot * unit;
            sums += part_sum(part);
            squares += part_sum(part * part);
        }
    }
    join_sums(sums, squares);
    float count = float(x.rows * x.cols), mean = sum_of(sums) / count;
    float variance = sum_of(squares) / count - mean * mean;
    return {mean, variance < 0 ? variance * 0 : variance};
}

template <int ROWS, int COLS>
TILE_FN void group_norm(View x, View weight, View bias, View y, View mean, View rstd, float eps) {
    // The sums are about a pivot, so that the squares cancel only a little, and a constant group is exact.
    // The first element nearly always serves. If it lies far out, they are taken again about the mean.
    float pivot = item(load<1, 1>(x, 0, 0)), unit = 1;
    pivot = abs(pivot) < inf ? pivot : 0.0f;
    Moments moments = {0, 0};
    for (bool has_unit = false, has_pivot = false;;) {
        moments = moments_of<ROWS, COLS>(x, pivot, unit);
        if (!has_unit) {
            // Values about a larger pivot than this cannot differ so little that the squares are lost.
            float spread = moments.variance + eps + (abs(pivot) < 0x1p-30f ? 0.0f : 1.0f);
            unit = item(unit_for<1>(full<1, 1>(spread)));
            has_unit = true;
            if (unit != 1.0f)
                continue;
        }
        if (has_pivot || !(moments.mean * moments.mean > 16 * moments.variance))
            break;
        pivot = (pivot * unit + moments.mean) / unit;
        has_pivot = true;
    }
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
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j) {
            auto part = load<ROWS, COLS>(last_use(x), i, j) * unit - pivot * unit;
            store(last_use(y), i, j, (part - moments.mean) * gain + offset);
        }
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
    auto normal = [=](const auto &values) { // by halves, since x - mean may overflow
        return (values * 0.5f - mean * 0.5f) * (2 * rstd);
    };
    for (Index i = 0; i < tiles<ROWS>(x.rows); ++i) {
        auto products = zeros<ROWS, 1>(), sums = zeros<ROWS, 1>();
        for (Index j = 0; j < tiles<COLS>(x.cols); ++j) {
            auto g = load<ROWS, COLS>(grad, i, j);
            products += part_sum(g * normal(load<ROWS, COLS>(x, i, j, mean)));
            sums += part_sum(g);
        }
        join_sums(products, sums);
        if (weight_shares)
            store(weight_shares, i, 0, products);
        if (bias_shares)
            store(bias_shares, i, 0, sums);
        along += products * channel_gains<ROWS>(weight, i);
        level += sums * channel_gains<ROWS>(weight, i);
    }
    float count = float(x.rows * x.cols), mean_along = sum_of(along) / count,
          mean_level = sum_of(level) / count;
    for (Index i = tiles<ROWS>(x.rows) - 1; i >= 0; --i) { // what was read last is most likely still cached
        auto gain = channel_gains<ROWS>(weight, i);
        for (Index j = tiles<COLS>(x.cols) - 1; j >= 0; --j) {
            auto g = load<ROWS, COLS>(last_use(grad), i, j);
            store(last_use(dx), i, j,
                  (g * gain - mean_level - normal(load<ROWS, COLS>(last_use(x), i, j)) * mean_along) * rstd);
        }
    }
}
TILE_EXPORT(group_norm_backward, 4, 256);
