// Each block holds one matrix. The first round works on logarithms, which leaves every row and column an
// element that is far from 0.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE> TILE_FN void sinkhorn(View in, View out, Index iterations) {
    auto in_rows = iota_rows<SIDE>() < in.rows;
    auto in_cols = cols_within<SIDE>(in, 0);
    auto x = load<SIDE, SIDE>(in, 0, 0, -inf);
    x = x - row_max(x);
    x = select(in_rows, x - log(row_sum(exp(x))), -inf);
    auto y = select(in_rows & in_cols, exp(x - col_max(x)), 0.0f);
    y = y * select(in_cols, 1.0f / col_sum(y), 0.0f);
    for (Index round = 1; round < iterations; ++round) {
        y = y * select(in_rows, 1.0f / row_sum(y), 0.0f);
        y = y * select(in_cols, 1.0f / col_sum(y), 0.0f);
    }
    store(out, 0, 0, y);
}
TILE_EXPORT(sinkhorn, 32);
