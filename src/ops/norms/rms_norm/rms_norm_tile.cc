// Each block takes ROWS whole rows: one pass for the mean square, one to write.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void rms_norm(View in, View weight, View out, View rstd, float eps, float weight_shift) {
    auto x = sweep<ROWS, COLS>(in);
    auto squares = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        squares = squares + row_sum(part * part);
    }
    auto scale = rsqrt(squares / float(in.cols) + eps);
    if (rstd)
        store(rstd, bid(), 0, scale);
    for (Index j = 0; j < x.tiles; ++j) {
        auto y = x.at(j) * scale;
        if (weight)
            y = y * (load<1, COLS>(weight, 0, j) + weight_shift);
        store(out, bid(), j, y);
    }
}
TILE_EXPORT(rms_norm, 8, 128);
