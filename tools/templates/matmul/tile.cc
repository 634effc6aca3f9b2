// multiply() makes an M x N tile of c in steps of K, and passes its sums through the function on their way
// out.
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void OP_NAME_tile(View a, View b, View c) {
    multiply<M, N, K>(a, b, c, [](auto sums, auto) { return 0.5f * sums; });
}
TILE_EXPORT(OP_NAME_tile, 128, 128, 4096);
