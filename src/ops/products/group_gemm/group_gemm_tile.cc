// Each block makes one M x N tile of one group's rows of c. The grid has room for any division into groups.
#include "products/group_gemm/groups_tile.h"
using namespace tile;

template <int M, int N, int K> TILE_FN void group_gemm(View a, View b, View c, IndexView ends) {
    Group group = find_group<M, N>({}, bid(), ends, c);
    if (group.number > ends.cols)
        return;
    auto rows = row_range(c, group.first_row, group.rows);
    auto [i, j] = place_in_bands<M, N>(rows, bid() - group.first_tile);
    auto sum = zeros<M, N>();
    if (group.number < ends.cols)
        staged(0, tiles<K>(a.cols), across<M, K>(row_range(a, group.first_row, group.rows), i),
               down<K, N>(slice(b, group.number), j),
               [&](Index, const auto &a_tile, const auto &b_tile) { sum = mma(a_tile, b_tile, sum); });
    store(rows, i, j, sum);
}
TILE_EXPORT(group_gemm, 128, 128, 4096);
