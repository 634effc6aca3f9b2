// multiply() on Hopper's tensor cores.
//
// The producer waits for a free stage and fills it, and the consumers multiply the full ones. A cluster's
// thread blocks take PEERS_DOWN x PEERS_ACROSS parts of the tile, and fetch what they share only once. Or, if
// that is 1 x 1, they divide K.
#pragma once
#include <tilegym/tile/loops/both.h>
#include <tilegym/tile/loops/hopper/backlog.h>
#include <tilegym/tile/loops/hopper/multiplier.h>
#include <tilegym/tile/loops/hopper/partial_sums.h>
#include <tilegym/tile/loops/hopper/scaled_sums.h>

namespace tile::inner {

template <int M, int N, int K, class A, class Factors> class Product {
    using B = decltype(first_of(*static_cast<Factors *>(nullptr)));
    static constexpr bool HAS_TWO = IS_BOTH<Factors>;
    // The two factors of both() lie side by side in a stage, and so do their sums.
    static constexpr int ROWS = M / PEERS_DOWN, C_COLS = N / PEERS_ACROSS,
                         COLS = HAS_TWO ? 2 * C_COLS : C_COLS;
    static constexpr bool DIVIDES_K = CLUSTER > PEERS, IS_FP8 = is_fp8<typename A::Element>;
    // The tensor cores take rows by the 64, but columns by the 16.
    static constexpr bool IS_TURNED = TILE_TURNS_PRODUCT;
    // The registers that a thread's sums leave it, and those of them that are free during the steps.
    static constexpr int SPARE = (THREADS > 256 ? 128 : 192) - ROWS * COLS / THREADS;
    static constexpr int IDLE = IS_FP8 || DIVIDES_K || IS_TURNED ? 0 : SPARE;
    using Left = StageOf<A, ROWS, K>;
    using Right = StageOf<B, K, COLS>;
    struct Half : Right {
        static constexpr int LINES = C_COLS, COLS = C_COLS;
    };
    using Factor = Either<HAS_TWO, Half, Right>;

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
        if constexpr (can_feed<Left, A, PEERS_ACROSS>() && can_feed<Factor, B, PEERS_DOWN>())
            return A::BOX > 0 && B::BOX > 0 && !B::RANGED && !same<typename A::Element, f32> &&
                   second_suits() && multiply_as_they_are<typename A::Element, typename B::Element> &&
                   (sizeof(typename A::Element) == 2 || (Left::ROW_MAJOR && !Right::ROW_MAJOR));
        else
            return false;
    }

    template <class C, class Finish>
    static TILE_FN void run(const A &a, const Factors &b, const C &c, auto number, Finish finish,
                            const auto &scales) {
        need<TILE_NEEDS_STREAM, TILE_PRODUCT_RING, Left::BYTES + Right::BYTES>();
        if constexpr (A::FOR_PRODUCER) {
            produce(a, b, c, number());
        } else if constexpr (HAS_TWO) {
            auto unchanged = [](auto joined, auto) { return joined; };
            RoundedBacklog<ROWS, C_COLS, IDLE, C, decltype(unchanged)> backlog{c, unchanged};
            consume(own_steps(a), number, backlog, scales, finish);
        } else if constexpr (TILE_FINISHES_LATE) {
            trap_if(a.pipeline->is_out_of_jobs); // a second call
            UnfinishedBacklog<ROWS, COLS, IDLE, C, Finish> backlog{c, finish};
            // Shows the compiler that `loaded` is always from one view.
            finish(zeros<1, 1>(), EarlyPatch<ROWS, COLS, decltype(backlog.loaded)>{0, 0, backlog.loaded});
            backlog.loaded.thin_row.values = {};
            do
                consume(own_steps(a), number, backlog, scales, finish);
            while (JobQueue::take_next(*a.pipeline));
            backlog.send_all();
        } else {
            RoundedBacklog<ROWS, COLS, IDLE, C, Finish> backlog{c, finish};
            consume(own_steps(a), number, backlog, scales, finish);
        }
    }

  private:
    static TILE_FN constexpr bool second_suits() {
        if constexpr (HAS_TWO) {
            using Second = decltype(Factors::second);
            return !Right::ROW_MAJOR && can_feed<Half, Second, PEERS_DOWN>() &&
                   same<typename B::Element, typename Second::Element>;
        } else {
            return true;
        }
    }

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

    template <class C> static TILE_FN void produce(const A &a, const Factors &b, const C &c, Index n) {
        using namespace hopper;
        int same_col = ((1 << PEERS_DOWN) - 1) << rank_across() * PEERS_DOWN;
        int same_row = ((1 << PEERS) - 1) / ((1 << PEERS_DOWN) - 1) << rank_down();
        auto [i, j] = place_in(c, n);
        auto [first, count] = own_steps(a);
        auto own_a = read_once(a, c.cols <= N);
        Wanted<Left, decltype(own_a)> of_a(tile_extent(a.rows, i * ROWS, ROWS), K);
        int left = int(j) * C_COLS, width = tile_extent(first_of(b).cols, j * C_COLS, C_COLS);
        int bytes = of_a.bytes() + (HAS_TWO ? 2 : 1) * Wanted<Factor, B>(K, width).bytes();
        auto for_factors = [&](auto visit) {
            visit(read_once(first_of(b), c.rows <= M), 0);
            if constexpr (HAS_TWO)
                visit(read_once(b.second, c.rows <= M), C_COLS * LINE_BYTES);
        };
        Feed<TILE_PRODUCT_RING> ring(*a.pipeline);
        bool is_backwards = own_job().is_backwards;
#pragma unroll 1
        for (int step = 0; step < count; ++step) {
            if (step == count - 1)
                JobQueue::ask(*a.pipeline);
            int k = (first + (is_backwards ? count - 1 - step : step)) * K;
            int claimed = ring.claim(bytes);
            Stage stage{ring.memory(claimed)};
            Barrier &filled = barriers_of(claimed).filled;
            load_tile<PEERS_ACROSS>(stage.a(), own_a, int(i) * ROWS, k, filled, rank_across(), same_row,
                                    of_a);
            for_factors([&](const auto &view, int offset) {
                load_tile<PEERS_DOWN>(Factor{stage.b().base + offset}, view, k, left, filled, rank_down(),
                                      same_col, {K, width});
            });
        }
    }

    template <class Waiting, class Scales>
    static TILE_FN void consume(Steps steps, auto number, Waiting &backlog, const Scales &scales,
                                auto &finish) {
        Pipeline &pipeline = *backlog.c.pipeline;
        Multiplier<Stage, IS_FP8> multiplier(pipeline);
        constexpr bool IS_EXACT = is_int8<typename A::Element> && !Scales::ARE_GIVEN;
        Tile<Either<IS_EXACT, int, float>, IS_TURNED ? COLS : ROWS, IS_TURNED ? ROWS : COLS> running;
        Place at = {};
        if constexpr (Scales::ARE_GIVEN) {
            at = place_in(backlog.c, number());
            bool is_backwards = uniform(own_job().is_backwards);
            add_up_scaled<Stage, IS_TURNED>(pipeline, running, scales, at, steps.first, steps.count,
                                            is_backwards);
        } else {
            multiplier.start(running, steps.count, [&](int begun) {
                if (begun == 1) // its divisions are slow
                    at = place_in(backlog.c, number());
                return send_due(backlog, begun, steps.count);
            });
        }
        backlog.send_all();
        LoadedAhead<ROWS, C_COLS, IS_TURNED || HAS_TWO ? 0 : SPARE> ahead;
        EarlyPatch<ROWS, C_COLS, decltype(ahead)> early{at.row, at.col, ahead};
        if constexpr (HAS_TWO)
            finish(zeros<1, 1>(), zeros<1, 1>(), early);
        else
            finish(zeros<1, 1>(), early);
        if constexpr (!Scales::ARE_GIVEN)
            multiplier.await(running);
        auto sum = cast<float>(running);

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
            store_turned<0>(joined(sum, at, finish), backlog.c, at, backlog.finish);
        else
            backlog.take(joined(sum, at, finish), at, ahead);
    }

    // A tile of c's size.
    template <int R, int C> static TILE_FN auto joined(const Tile<float, R, C> &sum, Place at, auto &finish) {
        if constexpr (!HAS_TWO)
            return sum;
        else if constexpr (IS_TURNED)
            return finish(subtile<C_COLS, ROWS>(sum, 0, 0), subtile<C_COLS, ROWS>(sum, 1, 0),
                          TurnedPatch<ROWS, C_COLS>{at.row * ROWS, at.col});
        else
            return finish(hopper::columns<C_COLS>(sum, 0), hopper::columns<C_COLS>(sum, 1),
                          Patch<ROWS, C_COLS>{at.row * ROWS, at.col});
    }
};

} // namespace tile::inner
