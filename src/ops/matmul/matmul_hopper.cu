// Persistent blocks, each making M x N tiles of c in steps of 128 bytes along K.
//
// The producer waits for a free stage and fills it. The consumers, 64 rows each, wait for a full one, start its
// product, and release the stage before, whose product has then finished. While they store a tile, the
// producer is already fetching the next. A cluster takes tiles that lie one below the other, and shares b.
#include <tilegym/hopper/hopper.h>
using namespace tile;
using namespace tile::hopper;

template <int M, int N, int DEPTH> TILE_FN void matmul_hopper(View a, View b, View c) {
    constexpr int K = LINE_BYTES / sizeof(*a.data);
    using Stage = StagePair<StageOf<decltype(a), M, K>, StageOf<decltype(b), K, N>>;
    __shared__ Ring<DEPTH, CLUSTER> ring;

    int steps = int(tiles<K>(a.cols)), count = int(tiles<M * CLUSTER>(c.rows) * tiles<N>(c.cols));
    auto for_own_tiles = [&](auto visit) {
        for (int n = int(bid()); n < count; n += int(block_count())) {
            Place at = place_in_bands<M * CLUSTER, N>(c, n);
            visit(int(at.row) * CLUSTER + cluster_rank(), int(at.col));
        }
    };

    auto set_up = [&] {
        prefetch_map(a), prefetch_map(b), prefetch_map(c);
        ring.init(WARPS);
    };
    auto produce = [&] {
        Cursor<DEPTH> at;
        for_own_tiles([&](int i, int j) {
            for (int k = 0; k < steps; ++k, at.advance()) {
                Stage stage(at.stage);
                Barrier &filled = ring.claim(at, Stage::BYTES);
                load_tile(stage.first, a, i * M, k * K, filled);
                load_tile<CLUSTER>(stage.second, b, k * K, j * N, filled);
            }
        });
    };
    auto consume = [&] {
        Outbox outbox(dynamic_shared() + DEPTH * Stage::BYTES);
        Cursor<DEPTH> at, before;
        auto sum = zeros<M, N>();
        for_own_tiles([&](int i, int j) {
            for (int k = 0; k < steps; ++k, before = at, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                start_product(sum, stage.first, stage.second, k > 0);
                await_products<1>(sum);
                if (k > 0)
                    ring.release(before);
            }
            await_products<0>(sum);
            ring.release(before);
            outbox.store(c, i, j, sum);
        });
    };
    specialise(set_up, produce, consume);
}
