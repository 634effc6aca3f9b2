// Each block takes ROWS whole rows: one pass for the mean square, one to write. Nothing is written in the
// first, since either output may lie over an input.
#include "norms/common/gains_tile.h"
#include "norms/common/rescaling_tile.h"

template <int ROWS>
TILE_FN auto mean_square_of_sum(const auto &x, const auto &residual, auto sum_out, bool rescaled,
                                const auto &unit) {
    auto squares = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto sum = round_to(sum_out, x.at(j) + residual.at(j));
        if (rescaled)
            sum = sum * unit;
        squares = squares + row_sum(sum * sum);
    }
    return squares / float(sum_out.cols);
}

template <int ROWS, int COLS>
TILE_FN void add_rms_norm(View in, View residual_in, View weight, View out, View sum_out, View rstd,
                          float eps, Const is_shifted, float weight_shift) {
    auto x = sweep<ROWS, COLS>(in);
    auto residual = sweep<ROWS, COLS>(residual_in);
    auto spread = mean_square_of_sum<ROWS>(x, residual, sum_out, false, 1.0f) + eps;
    auto unit = unit_for<ROWS>(spread);
    bool rescaled = any(unit != 1.0f);
    if (rescaled)
        spread = mean_square_of_sum<ROWS>(x, residual, sum_out, true, unit) + unit * eps * unit;
    auto scale = rsqrt(spread);
    if (rstd)
        store(rstd, bid(), 0, scale * unit);
    for (Index j = 0; j < x.tiles; ++j) {
        auto sum = round_to(sum_out, x.at(j) + residual.at(j));
        auto y = sum * unit * scale * gains<COLS>(weight, j, is_shifted, weight_shift);
        store(sum_out, bid(), j, sum);
        store(out, bid(), j, y);
    }
}
TILE_EXPORT(add_rms_norm, 8, 128);
