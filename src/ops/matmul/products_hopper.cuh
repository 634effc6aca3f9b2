// The pipeline of every hopper product: M x N tiles, in steps of K.
//
// The producer waits for a free stage and fills it. The consumers wait for a full one, start its product, and
// release the stage before, whose product has then finished. A finished tile leaves during the steps
// of the next, which the producer has already fetched. A cluster takes DOWN x ACROSS neighbouring tiles, and
// fetches what they share only once. Or, if that is 1 x 1, its thread blocks take the same tile and divide K.
#pragma once
#include "matmul/backlog_hopper.cuh"
#include "matmul/epilogue_hopper.cuh"

namespace products {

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
    static constexpr bool SPLIT = CLUSTER > PEERS, IS_FP8 = sizeof(typename A::Element) == 1;
    static constexpr int SUM_REGISTERS = M * N / THREADS;
    // What the sums leave for a backlog. fp8 needs those registers for its partial sums.
    static constexpr int SPARE_REGISTERS = IS_FP8 ? 0 : (THREADS > 256 ? 128 : 192) - SUM_REGISTERS;
    // A tile is finished in parts, which leaves registers for its scales and bias.
    static constexpr int PARTS = SUM_REGISTERS <= 80 ? 1 : N % 128 == 0 ? 2 : N / 64;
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
    // This thread block's part of a view's n-th cluster tile. A wave of those covers about a square, which
    // reads the least.
    static TILE_FN Place place_in(const auto &c, Index n) {
        Place at = place_in_bands<M * DOWN, N * ACROSS, 2048 / (M * DOWN)>(c, n);
        return {at.row * DOWN + rank_down(), at.col * ACROSS + rank_across()};
    }

    // Calls meanwhile(k) under each step's product, and leaves the last one running.
    template <class Meanwhile>
    static TILE_FN void multiply(Tile<float, M, N> &sum, Ring<DEPTH, PEERS> &ring, Cursor<DEPTH> &at,
                                 int steps, Meanwhile meanwhile) {
        int top = warpgroup_top();
        if constexpr (IS_FP8) {
            meanwhile(0);
            sum = zeros<M, N>();
            for (int k = 0; k < steps; ++k, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                add_fp8_product(sum, stage.first, stage.second, top);
                ring.release(at);
            }
        } else {
            for (int k = 0; k < steps; ++k, at.advance()) {
                Stage stage(at.stage);
                ring.await(at);
                start_product(sum, stage.first, stage.second, k > 0, top);
                await_products<1>(sum);
                if (k > 0)
                    ring.release(at.before());
                meanwhile(k);
            }
        }
    }
    static TILE_FN void await_last_step(Tile<float, M, N> &sum, Ring<DEPTH, PEERS> &ring, Cursor<DEPTH> at) {
        if constexpr (!IS_FP8) {
            await_products<0>(sum);
            ring.release(at.before());
            // Adds -0. If the stores took the sums straight from the products, ptxas would serialise those.
            if constexpr (!goes_by_tma<C, N>)
                for_held<M, N>([&](int r, int c) {
                    asm volatile("add.f32 %0, %0, 0f80000000;" : "+f"(sum.held[r][c]));
                });
        }
    }

    // schedule(role, visit) calls visit(a, b, c, n, turn) for each of this cluster's turns at c's n-th tile
    // of M * DOWN x N * ACROSS; with SPLIT there is one. Every thread block has a step or more to do.
    template <class Warm, class Schedule, class Finish = Epilogue<>>
    static TILE_FN void run(Warm warm_up, Schedule schedule, Finish epilogue = {}) {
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
            schedule(Role::producer, [&](const auto &a, const auto &b, const auto &c, Index n,
                                         const auto &turn) {
                auto [i, j] = place_in(c, n);
                auto own_a = read_once(a, c.cols <= N * ACROSS);
                auto own_b = read_once(b, c.rows <= M * DOWN);
                auto [first, last] = own_steps(a.cols, turn);
                for (int step = first; step < last; ++step, at.advance()) {
                    int k = backwards ? first + last - 1 - step : step;
                    Stage stage(at.stage);
                    Barrier &filled = ring.claim(at, Stage::BYTES);
                    load_tile<ACROSS>(stage.first, own_a, int(i) * M, k * K, filled, rank_across(), same_row);
                    load_tile<DOWN>(stage.second, own_b, k * K, int(j) * N, filled, rank_down(), same_col);
                }
                backwards = !backwards;
            });
            ring.drain(at);
        };
        auto consume = [&] {
            Backlog<C, M, N, SLOTS, SPLIT ? 0 : SPARE_REGISTERS, Finish> backlog(dynamic_shared() +
                                                                                 DEPTH * Stage::BYTES);
            Cursor<DEPTH> at;
            schedule(Role::consumer, [&](const auto &a, const auto &, const auto &c, Index n,
                                         const auto &turn) {
                auto [first, last] = own_steps(a.cols, turn);
                Place place;
                Tile<float, M, N> sum;
                backlog.pace(last - first);
                multiply(sum, ring, at, last - first, [&](int k) {
                    if (k == 0) // its divisions are slow
                        place = place_in(c, n);
                    backlog.tick();
                });
                backlog.send_all();
                auto adjust = epilogue.template prepare<N, SPARE_REGISTERS>(place.row, place.col);
                await_last_step(sum, ring, at);
                if constexpr (SPLIT)
                    if (!sum_over_cluster(sum, dynamic_shared()))
                        return;
                if (!turn.complete(sum))
                    return;
                TILE_UNROLL for (int part = 0; part < PARTS; ++part)
                    backlog.take(c, place.row, place.col, part, adjust(columns<N / PARTS>(sum, part), part));
            });
            backlog.send_all();
            if constexpr (SPLIT)
                leave_cluster();
        };
        specialise(set_up, produce, consume);
    }
};

} // namespace products
