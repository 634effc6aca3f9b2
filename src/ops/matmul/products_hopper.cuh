// The pipeline of every hopper product: M x N tiles, in steps of K.
//
// The producer waits for a free stage and fills it. The consumers wait for a full one, start its product, and
// release the stage before, whose product has then finished. A finished tile leaves during the first steps
// of the next, which the producer has already fetched. A cluster takes DOWN x ACROSS neighbouring tiles, and
// fetches what they share only once. Or, if that is 1 x 1, its thread blocks take the same tile and divide K.
#pragma once
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

template <int M, int N, int K, int DOWN, int ACROSS, int DEPTH, int SLOTS, class A, class B, class C>
struct Pipeline {
    static constexpr int PEERS = DOWN * ACROSS;
    static constexpr bool SPLIT = CLUSTER > PEERS;
    static constexpr int SUM_REGISTERS = M * N / THREADS;
    // Whether a Backlog fits beside the sums. fp8 needs those registers for its partial ones.
    static constexpr bool DEFERS = goes_by_tma<C, N> && !C::RANGED && !SPLIT &&
                                   SUM_REGISTERS <= (THREADS > 256 ? 64 : 128) &&
                                   sizeof(typename A::Element) > 1;
    using Stage = StagePair<StageOf<A, M, K>, StageOf<B, K, N>>;
    static_assert(!SPLIT || DEPTH * Stage::BYTES >= M * N * 4, "the partial sums are exchanged in the ring");

    struct Steps {
        int first, last;
    };
    static TILE_FN Steps own_steps(Index k) {
        int count = int(tiles<K>(k));
        return SPLIT ? Steps{count * cluster_rank() / CLUSTER, count * (cluster_rank() + 1) / CLUSTER}
                     : Steps{0, count};
    }
    // Ranks count down the cluster, then across.
    static TILE_FN int rank_down() { return cluster_rank() % DOWN; }
    static TILE_FN int rank_across() { return cluster_rank() / DOWN % ACROSS; }
    static TILE_FN Place own(Place at) {
        return {at.row * DOWN + rank_down(), at.col * ACROSS + rank_across()};
    }

    template <class Meanwhile>
    static TILE_FN void multiply(Tile<float, M, N> &sum, Ring<DEPTH, PEERS> &ring, Cursor<DEPTH> &at,
                                 int steps, Meanwhile meanwhile) {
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
                meanwhile();
            }
            await_products<0>(sum);
            ring.release(before);
        }
    }

    // schedule(visit) calls visit(a, b, c, place) for each of this cluster's tiles, of M * DOWN x N * ACROSS;
    // with SPLIT there is one. Every thread block has a step or more to do. finish(sum, i, j) gives what to
    // store.
    template <class Warm, class Schedule, class Finish>
    static TILE_FN void run(Warm warm_up, Schedule schedule, Finish finish) {
        __shared__ Ring<DEPTH, PEERS> ring;
        auto set_up = [&] {
            warm_up();
            ring.init(WARPS);
        };
        auto produce = [&] {
            int same_col = ((1 << DOWN) - 1) << rank_across() * DOWN;
            int same_row = ((1 << PEERS) - 1) / ((1 << DOWN) - 1) << rank_down();
            Cursor<DEPTH> at;
            schedule([&](const auto &a, const auto &b, const auto &, Place place) {
                auto [first, last] = own_steps(a.cols);
                for (int k = first; k < last; ++k, at.advance()) {
                    Stage stage(at.stage);
                    Barrier &filled = ring.claim(at, Stage::BYTES);
                    load_tile<ACROSS>(stage.first, a, int(own(place).row) * M, k * K, filled, rank_across(),
                                      same_row);
                    load_tile<DOWN>(stage.second, b, k * K, int(own(place).col) * N, filled, rank_down(),
                                    same_col);
                }
            });
            ring.drain(at);
        };
        auto consume = [&] {
            Outbox<SLOTS> outbox(dynamic_shared() + DEPTH * Stage::BYTES);
            Backlog<C, M, DEFERS ? N : 64> backlog;
            Cursor<DEPTH> at;
            schedule([&](const auto &a, const auto &, const auto &c, Place place) {
                auto [first, last] = own_steps(a.cols);
                auto [i, j] = own(place);
                Tile<float, M, N> sum;
                multiply(sum, ring, at, last - first, [&] {
                    if constexpr (DEFERS)
                        backlog.send_next(outbox);
                });
                if constexpr (DEFERS)
                    backlog.send_all(outbox);
                if constexpr (SPLIT)
                    if (!sum_over_cluster(sum, dynamic_shared()))
                        return;
                constexpr int PARTS = SUM_REGISTERS <= 80 ? 1
                                      : N % 128 == 0      ? 2
                                                          : N / 64; // leaves registers for a bias
                TILE_UNROLL for (int part = 0; part < PARTS; ++part) {
                    auto result = finish(columns<N / PARTS>(sum, part), i, j * PARTS + part);
                    if constexpr (DEFERS)
                        backlog.keep(c, i, j, part, result);
                    else
                        outbox.store(c, i, j * PARTS + part, result);
                }
            });
            if constexpr (DEFERS)
                backlog.send_all(outbox);
            if constexpr (SPLIT)
                leave_cluster();
        };
        specialise(set_up, produce, consume);
    }
};

} // namespace products
