// Each block makes one M x N tile of c. The loop along K is multiply()'s; this is what becomes of its sums.
#include "common/activations_tile.h"
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void matmul(View a, View b, View c, View scale_a, View scale_b, View bias, Const function) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) {
        if (scale_a)
            sums = sums * load_column(scale_a, at);
        if (scale_b)
            sums = sums * load_row(scale_b, at);
        if (bias)
            sums = sums + load_row(bias, at);
        return activation::activate(function, sums);
    });
}
TILE_EXPORT(matmul, 128, 128, 4096);
