// Each block makes one M x N tile of c. The loop along K is multiply()'s.
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void my_linear(View a, View b, View c, View bias) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) { return sums + load_row(bias, at); });
}
TILE_EXPORT(my_linear, 64, 64, 64);
