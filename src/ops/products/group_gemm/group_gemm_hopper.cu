// Persistent blocks, which take the tiles of every group in turn. products_hopper.cuh has the pipeline.
#include "products/group_gemm/groups_tile.h"
#include "products/matmul/products_hopper.cuh"
using namespace products;

template <int M, int N, int K, int DOWN, int ACROSS, int DEPTH, int SLOTS>
TILE_FN void group_gemm_hopper(View a, View b, View c, IndexView ends) {
    using Products =
        Pipeline<M, N, K, DOWN, ACROSS, DEPTH, SLOTS, decltype(a), decltype(b), Ranged<decltype(c)>>;
    auto schedule = [&](Role role, auto visit) {
        Group group;
        for (Index n = bid();; n += block_count()) {
            group = find_group<M * DOWN, N * ACROSS>(group, n, ends, c);
            if (group.number > ends.cols)
                break;
            auto rows = row_range(c, group.first_row, group.rows);
            if (group.number < ends.cols) {
                visit(row_range(a, group.first_row, group.rows), slice(b, group.number), rows,
                      n - group.first_tile, WholeTile());
            } else if (role == Role::consumer) {
                auto [i, j] = Products::place_in(rows, n - group.first_tile);
                store(rows, i, j, zeros<M, N>());
            }
        }
    };
    Products::run(a, b, row_range(c, 0, c.rows), schedule);
}
