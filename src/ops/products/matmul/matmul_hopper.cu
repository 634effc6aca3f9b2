// Persistent blocks, which take the tiles of every slice of c in turn. products_hopper.cuh has the pipeline.
#include "products/matmul/last_wave_hopper.cuh"
using namespace products;

template <int M, int N, int K, int DOWN, int ACROSS, int DEPTH, int SLOTS>
TILE_FN void matmul_hopper(View a, View b, View c, View row_scale, View col_scale, View bias,
                           Const activation, Const turned, Index slices, View sums, IndexView flags,
                           Index shared_tiles, Index pieces, Index piece_steps) {
    using Products = Pipeline<M, N, K, DOWN, ACROSS, DEPTH, SLOTS, decltype(a), decltype(b), decltype(c)>;
    auto per_slice = unsigned(tiles<M * DOWN>(c.rows) * tiles<N * ACROSS>(c.cols));
    unsigned whole_tiles = per_slice * unsigned(slices) - unsigned(shared_tiles);
    LastWave<decltype(sums), decltype(flags)> last_wave{
        sums, flags, whole_tiles, unsigned(shared_tiles), int(pieces), int(piece_steps)};
    auto schedule = [&](Role, auto visit) {
        auto take = [&](unsigned n, const auto &turn) {
            unsigned s = c.AXES ? n / per_slice : 0;
            visit(slice(a, s), slice(b, s), slice(c, s), n - s * per_slice, turn);
        };
        if constexpr (Products::SPLIT)
            take(unsigned(bid()), WholeTile());
        else
            last_wave.for_turns([&](const auto &turn) { take(turn.tile(), turn); });
    };
    Epilogue<activation.value, turned.value, decltype(row_scale), decltype(col_scale), decltype(bias)>
        epilogue{row_scale, col_scale, bias};
    Products::run(a, b, c, schedule, epilogue);
}
