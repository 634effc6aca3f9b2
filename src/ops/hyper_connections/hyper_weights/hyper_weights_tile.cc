// The product has few columns and long sums, so those are cut into parts, which a second launch adds up.
#include "common/activations_tile.h"
using namespace activation;

// Block (n, p) makes part p of one M x N tile of the product, and of those rows' sums of squares.
template <int M, int N, int K>
TILE_FN void hyper_products(View x, View weight, View products, View squares, Index part_length) {
    auto [i, j] = place<M, N>(products);
    Index first = bid(1) * (part_length / K), last = first + part_length / K;
    auto sums = zeros<M, N>();
    auto total = zeros<M, 1>();
    staged(first, last < tiles<K>(x.cols) ? last : tiles<K>(x.cols), across<M, K>(x, i),
           down<K, N>(weight, j), [&](Index, const auto &x_tile, const auto &weight_tile) {
               auto values = values_of(x_tile);
               total += row_sum(values * values);
               sums = mma(x_tile, weight_tile, sums);
           });
    store(products, i, j, sums);
    if (j == 0)
        store(squares, i, 0, total);
}
TILE_EXPORT(hyper_products, 32, 32, 256);

// Each block takes one tile of y.
template <int ROWS, int COLS>
TILE_FN void hyper_gates(View y, View products, View squares, View bias, View rms, Index parts, Index streams,
                         float per_col, float eps, float pre_scale, float post_scale, float mix_scale) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto sums = zeros<ROWS, COLS>();
    auto total = zeros<ROWS, 1>();
    for (Index part = 0; part < parts; ++part) {
        sums += load<ROWS, COLS>(slice(products, part), i, j);
        total += load<ROWS, 1>(slice(squares, part), i, 0);
    }
    auto size = select(total < inf, sqrt(total * per_col + eps), nan_value); // or y would hold only the bias
    auto is_pre = col_indices<COLS>(j) < streams, is_gate = col_indices<COLS>(j) < 2 * streams;
    auto scale = select(is_pre, pre_scale, select(is_gate, post_scale, full<1, COLS>(mix_scale)));
    auto linear = sums / size * scale + load<1, COLS>(bias, 0, j);
    store(y, i, j, select(is_gate, sigmoid(linear) * select(is_pre, 1.0f, full<1, COLS>(2.0f)), linear));
    if (rms && j == 0)
        store(rms, i, 0, size);
}
TILE_EXPORT(hyper_gates, 32, 32);
