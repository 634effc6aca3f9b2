#include "common/activations_tile.h"
using namespace activation;

// Each block takes one tile.
template <int ROWS, int COLS>
TILE_FN void dynamic_tanh(View x, View alpha, View weight, View bias, View out) {
    auto [i, j] = place<ROWS, COLS>(x);
    auto y = tanh(load<ROWS, COLS>(x, i, j) * element(alpha, 0, 0)) * load<1, COLS>(weight, 0, j);
    if (bias)
        y = y + load<1, COLS>(bias, 0, j);
    store(out, i, j, y);
}
TILE_EXPORT(dynamic_tanh, 8, 128);

// As in the other norms' backward, the rows of all slices are dealt out among `parts`, and each sums its own
// share of the parameters' gradients. A block takes one part's rows in COLS columns.
template <int ROWS, int COLS>
TILE_FN void dynamic_tanh_backward(View grad, View in, View alphas, View weight, View dx, View alpha_shares,
                                   View weight_shares, View bias_shares, Index slices) {
    auto [part, j] = place<1, 1>(alpha_shares);
    float alpha = element(alphas, 0, 0);
    auto gain = load<1, COLS>(weight, 0, j) * alpha;
    auto of_alpha = zeros<1, COLS>(), of_weight = zeros<1, COLS>(), of_bias = zeros<1, COLS>();
    Index down = tiles<ROWS>(in.rows);
    for (Index turn = part; turn < slices * down; turn += alpha_shares.rows) {
        Index s = turn < down ? 0 : turn / down, i = turn - s * down;
        auto g = load<ROWS, COLS>(slice(grad, s), i, j), x = load<ROWS, COLS>(slice(in, s), i, j);
        prefetch<ROWS, COLS>(slice(grad, s), i + alpha_shares.rows, j);
        prefetch<ROWS, COLS>(slice(in, s), i + alpha_shares.rows, j);
        auto inner = g * tanh_slope(x * alpha);
        of_alpha += col_sum(inner * x);
        if (weight_shares)
            of_weight += col_sum(g * tanh(x * alpha));
        if (bias_shares)
            of_bias += col_sum(g);
        store(slice(dx, s), i, j, inner * gain);
    }
    store(alpha_shares, part, j, row_sum(of_alpha * load<1, COLS>(weight, 0, j)));
    if (weight_shares)
        store(weight_shares, part, j, of_weight);
    if (bias_shares)
        store(bias_shares, part, j, of_bias);
}
TILE_EXPORT(dynamic_tanh_backward, 8, 128);
