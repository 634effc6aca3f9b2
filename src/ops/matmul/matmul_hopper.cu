// Persistent blocks, which take the tiles of every slice of c in turn. products_hopper.cuh has the pipeline.
#include "matmul/epilogue_tile.h"
#include "matmul/products_hopper.cuh"
using namespace products;

template <int M, int N, int K, int DOWN, int ACROSS, int DEPTH, int SLOTS>
TILE_FN void matmul_hopper(View a, View b, View c, View row_scale, View col_scale, View bias,
                           Const activation, Const turned, Index slices) {
    using Products = Pipeline<M, N, K, DOWN, ACROSS, DEPTH, SLOTS, decltype(a), decltype(b), decltype(c)>;
    auto per_slice = unsigned(tiles<M * DOWN>(c.rows) * tiles<N * ACROSS>(c.cols));
    auto schedule = [&](auto visit) {
        for (auto n = unsigned(bid()); n < per_slice * unsigned(slices); n += unsigned(block_count())) {
            unsigned s = c.AXES ? n / per_slice : 0;
            visit(slice(a, s), slice(b, s), slice(c, s),
                  place_in_bands<M * DOWN, N * ACROSS>(c, n - s * per_slice));
            if (Products::SPLIT)
                break;
        }
    };
    auto finish_part = [&]<int WIDTH>(const Tile<float, M, WIDTH> &sum, Index i, Index j) {
        return finish<M, WIDTH>(sum, i, j, row_scale, col_scale, bias, activation, turned);
    };
    Products::run([&] { prefetch_map(a), prefetch_map(b), prefetch_map(c); }, schedule, finish_part);
}
