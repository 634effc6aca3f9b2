// matmul with alpha, beta and c0. It is a kernel of its own, so that other calls do not pay for them.
#include "products/matmul/weighted_tile.h"
#include "common/activations_tile.h"
using namespace tile;

template <int M, int N, int K>
TILE_FN void weighted_matmul(View a, View b, View c, View scale_a, View scale_b, View bias, Const function,
                             View c0, float alpha, float beta) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) {
        return activation::activate(function,
                                    weighted::combined(sums, at, scale_a, scale_b, bias, c0, alpha, beta));
    });
}
TILE_EXPORT(weighted_matmul, 128, 128, 4096);
