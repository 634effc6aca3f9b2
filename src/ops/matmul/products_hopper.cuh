// The pipeline of every hopper product: M x N tiles, in steps of 128 bytes along K.
//
// The producer waits for a free stage and fills it. The consumers wait for a full one, start its product, and
// release the stage before, whose product has then finished. While they store a tile, the producer is already
// fetching the next. A cluster either takes tiles that lie one below the other, and shares their b; or, with
// SPLIT, takes a single tile, and divides K.
#pragma once
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

template <int M, int N, int DEPTH, bool SPLIT, class A, class B> struct Pipeline {
    static constexpr int K = LINE_BYTES / sizeof(typename A::Element);
    static constexpr int PEERS = SPLIT ? 1 : CLUSTER, CLUSTER_ROWS = M * PEERS;
    using Stage = StagePair<StageOf<A, M, K>, StageOf<B, K, N>>;
    static_assert(!SPLIT || DEPTH * Stage::BYTES >= M * N * 4, "the partial sums are exchanged in the ring");

    struct Steps {
        int first, last;
    };
    static TILE_FN Steps own_steps(Index k) {
        int count = int(tiles<K>(k));
        return SPLIT ? Steps{count * cluster_rank() / CLUSTER, count * (cluster_rank() + 1) / CLUSTER} : Steps{0, count};
    }
    static TILE_FN int own_row(Place at) { return int(at.row) * PEERS + (SPLIT ? 0 : cluster_rank()); }

    static TILE_FN void multiply(Tile<float, M, N> &sum, Ring<DEPTH, PEERS> &ring, Cursor<DEPTH> &at, int steps) {
        if constexpr (sizeof(typename A::Element) == 1) {
            sum = zeros<M, N>();
            for (int k = 0; k < steps; ++k, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                add_fp8_product(sum, stage.first, stage.second);
                ring.release(at);
            }
        } else {
            Cursor<DEPTH> before;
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
        }
    }

    // schedule(visit) calls visit(a, b, c, place) for each of this cluster's tiles, of CLUSTER_ROWS x N; with
    // SPLIT there is one. Every thread block has a step or more to do. finish(sum, i, j) gives what to store.
    template <class Warm, class Schedule, class Finish> static TILE_FN void run(Warm warm_up, Schedule schedule, Finish finish) {
        __shared__ Ring<DEPTH, PEERS> ring;
        auto set_up = [&] {
            warm_up();
            ring.init(WARPS);
        };
        auto produce = [&] {
            Cursor<DEPTH> at;
            schedule([&](const auto &a, const auto &b, const auto &, Place place) {
                auto [first, last] = own_steps(a.cols);
                for (int k = first; k < last; ++k, at.advance()) {
                    Stage stage(at.stage);
                    Barrier &filled = ring.claim(at, Stage::BYTES);
                    load_tile(stage.first, a, own_row(place) * M, k * K, filled);
                    load_tile<PEERS>(stage.second, b, k * K, int(place.col) * N, filled);
                }
            });
        };
        auto consume = [&] {
            Outbox outbox(dynamic_shared() + DEPTH * Stage::BYTES);
            Cursor<DEPTH> at;
            schedule([&](const auto &a, const auto &, const auto &c, Place place) {
                auto [first, last] = own_steps(a.cols);
                Tile<float, M, N> sum;
                multiply(sum, ring, at, last - first);
                if constexpr (SPLIT && CLUSTER > 1)
                    if (!sum_over_cluster(sum, dynamic_shared()))
                        return;
                constexpr int PARTS = N > 192 ? 2 : 1; // leaves registers for a bias
                TILE_UNROLL for (int part = 0; part < PARTS; ++part) {
                    Index i = own_row(place), j = place.col * PARTS + part;
                    outbox.store(c, i, j, finish(columns<N / PARTS>(sum, part), i, j));
                }
            });
        };
        specialise(set_up, produce, consume);
    }
};

} // namespace products
