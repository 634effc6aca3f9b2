// What matmul does to a tile of sums before it stores it.
#pragma once
#include "common/activations_tile.h"

// The bias is a row, unless the product is `turned`: computed as its own transpose.
template <int M, int N, class Rows, class Cols, class Bias>
TILE_FN auto finish(tile::Tile<float, M, N> sum, tile::Index i, tile::Index j, const Rows &row_scale,
                    const Cols &col_scale, const Bias &bias, int function, bool turned = false) {
    using namespace activation;
    if (row_scale)
        sum = sum * load<M, 1>(row_scale, i, 0);
    if (col_scale)
        sum = sum * load<1, N>(col_scale, 0, j);
    if (bias && turned)
        sum = sum + load<M, 1>(bias, i, 0);
    if (bias && !turned)
        sum = sum + load<1, N>(bias, 0, j);
    return activate(function, sum);
}
