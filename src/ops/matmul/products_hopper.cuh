// The pipeline of every hopper product: M x N tiles, in steps of K.
//
// The producer waits for a free stage and fills it. The consumers wait for a full one, start its product, and
// release the stage before, whose product has then finished. A finished tile leaves during the steps
// of the next, which the producer has already fetched. A cluster takes DOWN x ACROSS neighbouring tiles, and
// fetches what they share only once. Or, if that is 1 x 1, its thread blocks take the same tile and divide K.
#pragma once
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

enum class Role { producer, consumer };

struct Steps {
    int first, last;
};

// A cluster's turn at a tile says which of K's steps it takes, and whether its sums are then to be stored.
struct WholeTile {
    TILE_FN Steps steps(int count) const { return {0, count}; }
    TILE_FN bool complete(auto &) const { return true; }
};

template <int M, int N, int K, int DOWN, int ACROSS, int DEPTH, int SLOTS, class A, class B, class C>
struct Pipeline {
    static constexpr int PEERS = DOWN * ACROSS;
    static constexpr bool SPLIT = CLUSTER > PEERS;
    static constexpr int SUM_REGISTERS = M * N / THREADS;
    // Whether a Backlog fits beside the sums. fp8 needs those registers for its partial ones.
    static constexpr bool DEFERS = goes_by_tma<C, N> && !SPLIT &&
                                   SUM_REGISTERS <= (THREADS > 256 ? 64 : 128) &&
                                   sizeof(typename A::Element) > 1;
    using Stage = StagePair<StageOf<A, M, K>, StageOf<B, K, N>>;
    static_assert(!SPLIT || DEPTH * Stage::BYTES >= M * N * 4, "the partial sums are exchanged in the ring");

    static TILE_FN Steps own_steps(Index k, const auto &turn) {
        int count = int(tiles<K>(k));
        return SPLIT ? Steps{count * cluster_rank() / CLUSTER, count * (cluster_rank() + 1) / CLUSTER}
                     : turn.steps(count);
    }
    // Ranks count down the cluster, then across.
    static TILE_FN int rank_down() { return cluster_rank() % DOWN; }
    static TILE_FN int rank_across() { return cluster_rank() / DOWN % ACROSS; }
    // The n-th of a view's cluster tiles. A wave of them covers about a square, which reads the least.
    static TILE_FN Place place_in(const auto &c, Index n) {
        return place_in_bands<M * DOWN, N * ACROSS, 2048 / (M * DOWN)>(c, n);
    }
    static TILE_FN Place own(Place at) {
        return {at.row * DOWN + rank_down(), at.col * ACROSS + rank_across()};
    }

    template <class Meanwhile>
    static TILE_FN void multiply(Tile<float, M, N> &sum, Ring<DEPTH, PEERS> &ring, Cursor<DEPTH> &at,
                                 int steps, Meanwhile meanwhile) {
        int top = warpgroup_top();
        if constexpr (sizeof(typename A::Element) == 1) {
            sum = zeros<M, N>();
            for (int k = 0; k < steps; ++k, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                add_fp8_product(sum, stage.first, stage.second, top);
                ring.release(at);
            }
        } else {
            Cursor<DEPTH> before;
            for (int k = 0; k < steps; ++k, before = at, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                start_product(sum, stage.first, stage.second, k > 0, top);
                await_products<1>(sum);
                if (k > 0)
                    ring.release(before);
                meanwhile();
            }
            await_products<0>(sum);
            ring.release(before);
            // Adds -0. If the stores took the sums straight from the products, ptxas would serialise those.
            if constexpr (!goes_by_tma<C, N>)
                for_held<M, N>([&](int r, int c) {
                    asm volatile("add.f32 %0, %0, 0f80000000;" : "+f"(sum.held[r][c]));
                });
        }
    }

    // schedule(role, visit) calls visit(a, b, c, place, turn) for each of this cluster's turns at a tile of
    // M * DOWN x N * ACROSS; with SPLIT there is one. Every thread block has a step or more to do.
    // finish(sum, i, j) gives what to store.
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
            bool backwards = false; // every other tile, to start on what the L2 still has of the last
            Cursor<DEPTH> at;
            schedule(Role::producer,
                     [&](const auto &a, const auto &b, const auto &c, Place place, const auto &turn) {
                         auto own_a = read_once(a, c.cols <= N * ACROSS);
                         auto own_b = read_once(b, c.rows <= M * DOWN);
                         auto [first, last] = own_steps(a.cols, turn);
                         for (int step = first; step < last; ++step, at.advance()) {
                             int k = backwards ? first + last - 1 - step : step;
                             Stage stage(at.stage);
                             Barrier &filled = ring.claim(at, Stage::BYTES);
                             load_tile<ACROSS>(stage.first, own_a, int(own(place).row) * M, k * K, filled,
                                               rank_across(), same_row);
                             load_tile<DOWN>(stage.second, own_b, k * K, int(own(place).col) * N, filled,
                                             rank_down(), same_col);
                         }
                         backwards = !backwards;
                     });
            ring.drain(at);
        };
        auto consume = [&] {
            Outbox<SLOTS> outbox(dynamic_shared() + DEPTH * Stage::BYTES);
            Backlog<C, M, DEFERS ? N : 64> backlog;
            Cursor<DEPTH> at;
            schedule(Role::consumer,
                     [&](const auto &a, const auto &, const auto &c, Place place, const auto &turn) {
                         auto [first, last] = own_steps(a.cols, turn);
                         auto [i, j] = own(place);
                         Tile<float, M, N> sum;
                         if constexpr (DEFERS)
                             backlog.pace(last - first);
                         multiply(sum, ring, at, last - first, [&] {
                             if constexpr (DEFERS)
                                 backlog.tick(outbox);
                         });
                         if constexpr (DEFERS)
                             backlog.send_all(outbox);
                         if constexpr (SPLIT)
                             if (!sum_over_cluster(sum, dynamic_shared()))
                                 return;
                         if (!turn.complete(sum))
                             return;
                         constexpr int PARTS = SUM_REGISTERS <= 80 ? 1
                                               : N % 128 == 0      ? 2
                                                                   : N / 64; // leaves registers for a bias
                         TILE_UNROLL for (int part = 0; part < PARTS; ++part) {
                             auto result = finish(columns<N / PARTS>(sum, part), i, j * PARTS + part);
                             if constexpr (!DEFERS)
                                 outbox.store(c, i, j * PARTS + part, result);
                             else if (is_whole<M>(c, i))
                                 backlog.keep(c, i, j, part, result);
                             else
                                 store(c, i, j * PARTS + part, result);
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
