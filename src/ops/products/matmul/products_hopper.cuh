// The pipeline of every hopper product: M x N tiles, in steps of K.
//
// The producer waits for a free stage and fills it, and the consumers multiply the full ones. A finished tile
// leaves during the steps of the next, which the producer has already fetched. A cluster takes DOWN x ACROSS
// neighbouring tiles, and fetches what they share only once. Or, if that is 1 x 1, its thread blocks take the
// same tile and divide K.
#pragma once
#include "products/matmul/backlog_hopper.cuh"
#include "products/matmul/epilogue_hopper.cuh"
#include "products/matmul/multiplier_hopper.cuh"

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
class Pipeline {
    static constexpr int PEERS = DOWN * ACROSS;
    using Stage = StagePair<StageOf<A, M, K>, StageOf<B, K, N>>;
    using Stages = Ring<DEPTH, PEERS>;

  public:
    static constexpr bool SPLIT = CLUSTER > PEERS;
    static_assert(!SPLIT || DEPTH * Stage::BYTES >= M * N * 4, "the partial sums are exchanged in the ring");

    // schedule(role, visit) calls visit(a, b, c, n, turn) for each of this cluster's turns at c's n-th tile
    // of M * DOWN x N * ACROSS; with SPLIT there is one. Every thread block has a step or more to do.
    template <class Schedule, class Finish = Epilogue<>>
    static TILE_FN void run(const A &a, const B &b, const C &c, Schedule schedule, Finish epilogue = {}) {
        __shared__ Stages ring;
        auto set_up = [&] {
            prefetch_map(a), prefetch_map(b), prefetch_map(c);
            ring.init(WARPS);
        };
        // The consumers get what the producer leaves: 160 registers for three warpgroups, else 232. That
        // falls to 224 where the producer has slices or groups to find, and they have no epilogue.
        constexpr int PRODUCER_REGISTERS = THREADS == 384 ? 32 : C::AXES > 0 || C::RANGED ? 56 : 40;
        specialise<PRODUCER_REGISTERS>(
            set_up, [&] { produce(ring, schedule); }, [&] { consume(ring, c, schedule, epilogue); });
    }

    // This thread block's part of a view's n-th cluster tile. A wave of those covers about a square, which
    // reads the least.
    static TILE_FN Place place_in(const C &c, Index n) {
        Place at = place_in_bands<M * DOWN, N * ACROSS, 2048 / (M * DOWN)>(c, n);
        return {at.row * DOWN + rank_down(), at.col * ACROSS + rank_across()};
    }

  private:
    // Ranks count down the cluster, then across.
    static TILE_FN int rank_down() { return cluster_rank() % DOWN; }
    static TILE_FN int rank_across() { return cluster_rank() / DOWN % ACROSS; }
    static TILE_FN Steps own_steps(Index k, const auto &turn) {
        int count = int(tiles<K>(k));
        return SPLIT ? Steps{count * cluster_rank() / CLUSTER, count * (cluster_rank() + 1) / CLUSTER}
                     : turn.steps(count);
    }

    template <class Schedule> static TILE_FN void produce(Stages &ring, Schedule &schedule) {
        int same_col = ((1 << DOWN) - 1) << rank_across() * DOWN;
        int same_row = ((1 << PEERS) - 1) / ((1 << DOWN) - 1) << rank_down();
        bool backwards = false; // every other tile, to start on what the L2 still has of the last
        Cursor<DEPTH> at;
        auto fetch = [&](const auto &a, const B &b, const C &c, Index n, const auto &turn) {
            auto [i, j] = place_in(c, n);
            auto [first, last] = own_steps(a.cols, turn);
            auto own_a = read_once(a, c.cols <= N * ACROSS);
            auto own_b = read_once(b, c.rows <= M * DOWN);
            Wanted<StageOf<A, M, K>, decltype(own_a)> of_a(tile_extent(a.rows, i * M, M), K);
            Wanted<StageOf<B, K, N>, decltype(own_b)> of_b(K, tile_extent(b.cols, j * N, N));
            for (int step = first; step < last; ++step, at.advance()) {
                int top = int(i) * M, left = int(j) * N, k = (backwards ? first + last - 1 - step : step) * K;
                Stage stage(at.stage);
                Barrier &filled = ring.claim(at, of_a.bytes() + of_b.bytes());
                load_tile<ACROSS>(stage.first, own_a, top, k, filled, rank_across(), same_row, of_a);
                load_tile<DOWN>(stage.second, own_b, k, left, filled, rank_down(), same_col, of_b);
            }
            backwards = !backwards;
        };
        schedule(Role::producer, fetch);
        ring.drain(at);
    }

    template <class Schedule, class Finish>
    static TILE_FN void consume(Stages &ring, const C &whole, Schedule &schedule, const Finish &epilogue) {
        Multiplier<Stage, DEPTH, PEERS> multiplier(ring);
        constexpr int SUM_REGISTERS = M * N / THREADS;
        // What the sums leave for a backlog. fp8 needs those registers for its partial sums.
        constexpr int SPARE = multiplier.IS_FP8 ? 0 : (THREADS > 256 ? 128 : 192) - SUM_REGISTERS;
        // A tile is finished in parts, which leaves registers for its scales and bias.
        constexpr int PARTS = SUM_REGISTERS <= 80 ? 1 : N % 128 == 0 ? 2 : N / patch_width(N);
        char *outbox = dynamic_shared() + DEPTH * Stage::BYTES;
        Backlog<C, M, N, SLOTS, SPLIT ? 0 : SPARE, Finish> backlog(whole, outbox);

        auto compute = [&](const auto &a, const B &, const C &c, Index n, const auto &turn) {
            auto [first, last] = own_steps(a.cols, turn);
            Place place;
            Tile<float, M, N> sum;
            multiplier.start(sum, last - first, [&, steps = last - first](int begun) {
                if (begun == 1) // its divisions are slow
                    place = place_in(c, n);
                return backlog.send_due(begun, steps);
            });
            backlog.send_all();
            auto adjust = epilogue.template prepare<N, SPARE>(place.row, place.col);
            multiplier.await(sum);
            if constexpr (SPLIT)
                if (!sum_over_cluster(sum, dynamic_shared()))
                    return;
            if (!turn.complete(sum))
                return backlog.take_nothing();
            TILE_UNROLL for (int part = 0; part < PARTS; ++part)
                backlog.take(c, place.row, place.col, part, adjust(columns<N / PARTS>(sum, part), part));
        };
        schedule(Role::consumer, compute);
        backlog.send_all();
        if constexpr (SPLIT)
            leave_cluster();
    }
};

} // namespace products
