#include "common/activations_tile.h"
#include "products/matmul/weighted_tile.h"
using namespace tile;

// Each block finds one M x N tile of matmul's sums again, for the slope of its activation there.
template <int M, int N, int K>
TILE_FN void before_activation(View a, View b, View result, View grad, View scale_a, View scale_b, View bias,
                               Const function, View c0, float alpha, float beta, Const has_alpha) {
    multiply<M, N, K>(a, b, result, [=](auto sums, auto at) {
        sums = weighted::combined(sums, at, scale_a, scale_b, bias, c0, has_alpha ? alpha : 1.0f, beta);
        return activation::activate_backward(function, load(grad, at), sums);
    });
}
TILE_EXPORT(before_activation, 128, 128, 4096);

// Each block multiplies one tile.
template <int ROWS, int COLS> TILE_FN void times_number(View x, View y, float factor) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j) * factor);
}
TILE_EXPORT(times_number, 1, 1024);
