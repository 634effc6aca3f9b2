// Persistent blocks, which take the tiles of every slice of c in turn. products_hopper.cuh has the pipeline.
#include "matmul/epilogue_tile.h"
#include "matmul/products_hopper.cuh"
using namespace products;

template <int M, int N, int DEPTH>
TILE_FN void matmul_hopper(View a, View b, View c, View row_scale, View col_scale, View bias, Const activation,
                           Const turned, Const split, Index slices) {
    using Products = Pipeline<M, N, DEPTH, split.value, decltype(a), decltype(b)>;
    auto per_slice = unsigned(tiles<Products::CLUSTER_ROWS>(c.rows) * tiles<N>(c.cols));
    Products::run([&] { prefetch_map(a), prefetch_map(b), prefetch_map(c); },
        [&](auto visit) {
            for (auto n = unsigned(bid()); n < per_slice * unsigned(slices); n += unsigned(block_count())) {
                unsigned s = c.AXES ? n / per_slice : 0;
                visit(slice(a, s), slice(b, s), slice(c, s), place_in_bands<Products::CLUSTER_ROWS, N>(c, n - s * per_slice));
                if (split)
                    break;
            }
        },
        [&](const auto &sum, Index i, Index j) { return finish(sum, i, j, row_scale, col_scale, bias, activation, turned); });
}
