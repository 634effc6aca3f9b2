// Each block finds one M x N tile of matmul's sums again, for the slope of its activation there.
#include "common/activations_tile.h"
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void before_activation(View a, View b, View result, View grad, View scale_a, View scale_b, View bias,
                               Const function) {
    multiply<M, N, K>(a, b, result, [=](auto sums, auto at) {
        if (scale_a)
            sums = sums * load_column(scale_a, at);
        if (scale_b)
            sums = sums * load_row(scale_b, at);
        if (bias)
            sums = sums + load_row(bias, at);
        return activation::activate_backward(function, load(grad, at), sums);
    });
}
TILE_EXPORT(before_activation, 128, 128, 4096);
