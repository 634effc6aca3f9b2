// Each block makes one M x N tile of one group's rows of c.
#include <tilegym/tile/multiply.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void group_gemm(View a, View b, View c, IndexView ends) {
    multiply_groups<M, N, K>(a, b, c, ends, [](auto sums, auto) { return sums; });
}
TILE_EXPORT(group_gemm, 128, 128, 4096);
