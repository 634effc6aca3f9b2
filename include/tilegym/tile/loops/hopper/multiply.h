// multiply() on Hopper's tensor cores.
//
// The producer waits for a free stage and fills it, and the consumers multiply the full ones. A cluster's
// thread blocks take PEERS_DOWN x PEERS_ACROSS parts of the tile, and fetch what they share only once. Or, if
// that is 1 x 1, they divide K.
#pragma once
#include <tilegym/tile/loops/hopper/backlog.h>
#include <tilegym/tile/loops/hopper/multiplier.h>
#include <tilegym/tile/loops/hopper/partial_sums.h>
#include <tilegym/tile/loops/hopper/scaled_sums.h>

namespace tile::inner {

template <int M, int N, int K, class A, class B> class Product {
    static constexpr int ROWS = M / PEERS_DOWN, COLS = N / PEERS_ACROSS;
    static constexpr bool DIVIDES_K = CLUSTER > PEERS, IS_FP8 = sizeof(typename A::Element) == 1;
    // The tensor cores take rows by the 64, but columns by the 16.
    static constexpr bool IS_TURNED = TILE_TURNS_PRODUCT;
    // The registers that a thread's sums leave it, and those of them that are free during the steps.
    static constexpr int SPARE = (THREADS > 256 ? 128 : 192) - ROWS * COLS / THREADS;
    static constexpr int IDLE = IS_FP8 || DIVIDES_K || IS_TURNED ? 0 : SPARE;
    using Left = StageOf<A, ROWS, K>;
    using Right = StageOf<B, K, COLS>;

    struct Stage {
        char *memory;

        TILE_FN Left a() const { return {memory}; }
        TILE_FN Right b() const { return {memory + Left::BYTES}; }
        TILE_FN auto left() const {
            if constexpr (IS_TURNED)
                return b().transposed();
            else
                return a();
        }
        TILE_FN auto right() const {
            if constexpr (IS_TURNED)
                return a().transposed();
            else
                return b();
        }
    };

  public:
    static TILE_FN constexpr bool is_possible() {
        if constexpr (can_feed<Left, A, PEERS_ACROSS>() && can_feed<Right, B, PEERS_DOWN>())
            return A::BOX > 0 && B::BOX > 0 && !B::RANGED && !same<typename A::Element, f32> &&
                   multiply_as_they_are<typename A::Element, typename B::Element> &&
                   (sizeof(typename A::Element) == 2 || (Left::ROW_MAJOR && !Right::ROW_MAJOR));
        else
            return false;
    }

    template <class C, class Finish>
    static TILE_FN void run(const A &a, const B &b, const C &c, auto number, Finish finish,
                            const auto &scales) {
        need<TILE_NEEDS_STREAM, TILE_PRODUCT_RING, Left::BYTES + Right::BYTES>();
        if constexpr (A::FOR_PRODUCER) {
            produce(a, b, c, number());
        } else if constexpr (TILE_FINISHES_LATE) {
            trap_if(a.pipeline->is_out_of_jobs); // a second call
            UnfinishedBacklog<ROWS, COLS, IDLE, C, Finish> backlog{c, finish};
            // Shows the compiler that `loaded` is always from one view.
            finish(zeros<1, 1>(), EarlyPatch<ROWS, COLS, decltype(backlog.loaded)>{0, 0, backlog.loaded});
            backlog.loaded.thin_row.values = {};
            do
                consume(own_steps(a), number, backlog, scales);
            while (JobQueue::take_next(*a.pipeline));
            backlog.send_all();
        } else {
            RoundedBacklog<ROWS, COLS, IDLE, C, Finish> backlog{c, finish};
            consume(own_steps(a), number, backlog, scales);
        }
    }

  private:
    // Ranks count down the cluster, then across.
    static TILE_FN int rank_down() { return cluster_rank() % PEERS_DOWN; }
    static TILE_FN int rank_across() { return cluster_rank() / PEERS_DOWN % PEERS_ACROSS; }

    // This thread block's part of the n-th tile. A wave of tiles covers about a square, which reads the
    // least.
    template <class C> static TILE_FN Place place_in(const C &c, Index n) {
        Place at = place_in_bands<M, N, 2048 / M>(c, n);
        return {at.row * PEERS_DOWN + rank_down(), at.col * PEERS_ACROSS + rank_across()};
    }

    struct Steps {
        int first, count;
    };
    static TILE_FN Steps own_steps(const A &a) {
        int all = int(tiles<K>(a.cols));
        if constexpr (DIVIDES_K) {
            int first = all * cluster_rank() / CLUSTER;
            return {first, all * (cluster_rank() + 1) / CLUSTER - first};
        } else if constexpr (TILE_SHARES_TILES) {
            const tile_schedule &s = a.pipeline->layout.schedule;
            int piece = uniform(own_job().piece), each = int(s.piece_steps);
            int kept = uniform(own_job().shared_tile) ? all - int(s.pieces) * each : all;
            return {piece ? kept + (piece - 1) * each : 0, piece ? each : kept};
        } else {
            return {0, all};
        }
    }

    template <class C> static TILE_FN void produce(const A &a, const B &b, const C &c, Index n) {
        using namespace hopper;
        int same_col = ((1 << PEERS_DOWN) - 1) << rank_across() * PEERS_DOWN;
        int same_row = ((1 << PEERS) - 1) / ((1 << PEERS_DOWN) - 1) << rank_down();
        auto [i, j] = place_in(c, n);
        auto [first, count] = own_steps(a);
        auto own_a = read_once(a, c.cols <= N);
        auto own_b = read_once(b, c.rows <= M);
        Wanted<Left, decltype(own_a)> of_a(tile_extent(a.rows, i * ROWS, ROWS), K);
        Wanted<Right, decltype(own_b)> of_b(K, tile_extent(b.cols, j * COLS, COLS));
        Feed<TILE_PRODUCT_RING> ring(*a.pipeline);
        bool is_backwards = own_job().is_backwards;
#pragma unroll 1
        for (int step = 0; step < count; ++step) {
            if (step == count - 1)
                JobQueue::ask(*a.pipeline);
            int k = (first + (is_backwards ? count - 1 - step : step)) * K;
            int claimed = ring.claim(of_a.bytes() + of_b.bytes());
            Stage stage{ring.memory(claimed)};
            Barrier &filled = barriers_of(claimed).filled;
            load_tile<PEERS_ACROSS>(stage.a(), own_a, int(i) * ROWS, k, filled, rank_across(), same_row,
                                    of_a);
            load_tile<PEERS_DOWN>(stage.b(), own_b, k, int(j) * COLS, filled, rank_down(), same_col, of_b);
        }
    }

    template <class Waiting, class Scales>
    static TILE_FN void consume(Steps steps, auto number, Waiting &backlog, const Scales &scales) {
        Pipeline &pipeline = *backlog.c.pipeline;
        Multiplier<Stage, IS_FP8> multiplier(pipeline);
        Tile<float, IS_TURNED ? COLS : ROWS, IS_TURNED ? ROWS : COLS> sum;
        Place at = {};
        if constexpr (Scales::ARE_GIVEN) {
            at = place_in(backlog.c, number());
            bool is_backwards = uniform(own_job().is_backwards);
            add_up_scaled<Stage, IS_TURNED>(pipeline, sum, scales, at, steps.first, steps.count,
                                            is_backwards);
        } else {
            multiplier.start(sum, steps.count, [&](int begun) {
                if (begun == 1) // its divisions are slow
                    at = place_in(backlog.c, number());
                return send_due(backlog, begun, steps.count);
            });
        }
        backlog.send_all();
        LoadedAhead<ROWS, COLS, IS_TURNED ? 0 : SPARE> ahead;
        backlog.finish(zeros<1, 1>(), EarlyPatch<ROWS, COLS, decltype(ahead)>{at.row, at.col, ahead});
        multiplier.await(sum);

        if constexpr (DIVIDES_K) {
            if (!sum_over_cluster(sum))
                return;
        } else if constexpr (TILE_SHARES_TILES) {
            int shared_tile = uniform(own_job().shared_tile);
            if (shared_tile &&
                !sum_over_pieces(sum, pipeline.layout.schedule, shared_tile, uniform(own_job().piece)))
                return;
        }
        if constexpr (IS_TURNED)
            store_turned<0>(sum, backlog.c, at, backlog.finish);
        else
            backlog.take(sum, at, ahead);
    }

    // From the FIRST of c's rows on, which are the columns of `sum`.
    template <int FIRST, class C>
    static TILE_FN void store_turned(const Tile<float, COLS, ROWS> &sum, const C &c, Place at, auto &finish) {
        constexpr int HEIGHT = smaller(ROWS - FIRST, 64);
        Tile<float, COLS, HEIGHT> part;
        for_held<COLS, HEIGHT>([&](int r, int n) { part.held[r][n] = sum.held[r][FIRST / 4 + n]; });
        Index top = at.row * ROWS + FIRST;
        part = finish(apart(part), TurnedPatch<HEIGHT, COLS>{top, at.col});
        if constexpr (GoesByOutbox<C, COLS, COLS>) {
            need_outbox();
            c.pipeline->outbox.send_turned(c, int(top), int(at.col) * COLS, part);
        } else {
            store(swapped(c, top), at.col, 0, part);
        }
        if constexpr (FIRST + HEIGHT < ROWS)
            store_turned<FIRST + HEIGHT>(sum, c, at, finish);
    }
};

} // namespace tile::inner
