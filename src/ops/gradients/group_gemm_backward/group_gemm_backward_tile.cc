// Each block makes one M x N tile of one group's db, and meets that group's rows K at a time.
#include <tilegym/tile/loops/band.h>
using namespace tile;

template <int M, int N, int K> TILE_FN void group_gemm_db(View grad, View a, View db, IndexView ends) {
    Index first = bid(1) > 0 ? clamp(element(ends, 0, bid(1) - 1), 0, a.rows) : 0;
    Index rows = clamp(element(ends, 0, bid(1)), first, a.rows) - first;
    auto [i, j] = place_in_bands<M, N>(db);
    auto sum = zeros<M, N>();
    staged(0, tiles<K>(rows), down<K, M>(row_range(grad, first, rows), i),
           down<K, N>(row_range(a, first, rows), j), [&](Index, const auto &grad_tile, const auto &a_tile) {
               sum = mma(transpose(grad_tile), a_tile, sum);
           });
    store(db, i, j, sum);
}
TILE_EXPORT(group_gemm_db, 128, 128, 256);
