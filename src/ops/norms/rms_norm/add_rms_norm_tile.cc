// Each block takes ROWS whole rows: one pass for the mean square, one to write. Nothing is written in the
// first, since either output may lie over an input.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void add_rms_norm(View in, View residual_in, View weight, View out, View sum_out, View rstd,
                          float eps) {
    auto x = sweep<ROWS, COLS>(in);
    auto residual = sweep<ROWS, COLS>(residual_in);
    auto squares = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto sum = round_to(sum_out, x.at(j) + residual.at(j));
        squares = squares + row_sum(sum * sum);
    }
    auto scale = rsqrt(squares / float(in.cols) + eps);
    if (rstd)
        store(rstd, bid(), 0, scale);
    for (Index j = 0; j < x.tiles; ++j) {
        auto sum = round_to(sum_out, x.at(j) + residual.at(j));
        auto y = sum * scale * load<1, COLS>(weight, 0, j);
        store(sum_out, bid(), j, sum);
        store(out, bid(), j, y);
    }
}
TILE_EXPORT(add_rms_norm, 8, 128);
