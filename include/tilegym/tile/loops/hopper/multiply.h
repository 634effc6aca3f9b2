// multiply() on Hopper's tensor cores.
//
// The producer waits for a free stage and fills it, and the consumers multiply the full ones. A cluster's
// thread blocks take PEERS_DOWN x PEERS_ACROSS parts of the tile, and fetch what they share only once. Or, if
// that is 1 x 1, they divide K. A finished part's last pieces leave during the steps of the next job.
#pragma once
#include <tilegym/tile/loops/hopper/multiplier.h>
#include <tilegym/tile/loops/hopper/partial_sums.h>
#include <tilegym/tile/loops/hopper/patches.h>

namespace tile::inner {

template <int M, int N, int K, class A, class B> class Product {
    static constexpr int ROWS = M / PEERS_DOWN, COLS = N / PEERS_ACROSS, STRIP = WARPS * 16;
    static constexpr bool DIVIDES_K = CLUSTER > PEERS, IS_FP8 = sizeof(typename A::Element) == 1;
    // The tensor cores take 64 rows, but as few as 8 columns.
    static constexpr bool IS_TURNED = ROWS < 64;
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
    static TILE_FN void run(const A &a, const B &b, const C &c, Index n, Finish finish) {
        need<TILE_NEEDS_STREAM, TILE_PRODUCT_RING, Left::BYTES + Right::BYTES>();
        if constexpr (A::FOR_PRODUCER)
            produce(a, b, c, n);
        else
            consume(*a.pipeline, own_steps(a), c, n, finish);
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

    // How many pieces wait in the registers that the sums leave. fp8 needs those for its partial sums.
    template <class C> static TILE_FN constexpr int backlog_size() {
        if constexpr (GoesByOutbox<C, ROWS, COLS> && !IS_FP8 && !DIVIDES_K) {
            int spare = (THREADS > 256 ? 128 : 192) - ROWS * COLS / THREADS;
            return smaller(smaller(spare / 16, COLS / hopper::PIECE_WIDTH<C>), Backlog::MOST);
        } else {
            return 0;
        }
    }

    // After `begun` of a product's steps: sends the piece that is due, and gives the steps until the next is.
    // The pieces, and the warps' turns, are spread out, since a burst would hold up the loads.
    template <int KEPT, class C> static TILE_FN int send_due(const C &c, int begun, int steps) {
        Backlog &backlog = c.pipeline->backlog;
        if (backlog.sent == backlog.count)
            return steps;
        int gap = larger(1, smaller(steps / KEPT, WARPS)), delay = hopper::whole_warp() * gap / WARPS;
        if (begun == 1 && delay > 0)
            return delay;
        send_from_backlog<KEPT>(c, [&](int n) { return n == backlog.sent; });
        return ++backlog.sent == KEPT ? steps : gap;
    }

    template <class C, class Finish>
    static TILE_FN void consume(Pipeline &pipeline, Steps steps, const C &c, Index n, Finish finish) {
        constexpr int KEPT = backlog_size<C>();
        Multiplier<Stage, IS_FP8> multiplier(pipeline);
        Tile<float, IS_TURNED ? COLS : ROWS, IS_TURNED ? ROWS : COLS> sum;
        Place at = {};
        multiplier.start(sum, steps.count, [&](int begun) {
            if (begun == 1) // its divisions are slow
                at = place_in(c, n);
            if constexpr (KEPT > 0)
                return send_due<KEPT>(c, begun, steps.count);
            else
                return steps.count;
        });
        if constexpr (KEPT > 0)
            empty_backlog<KEPT>(c);
        finish(zeros<1, 1>(), EarlyPatch<ROWS, COLS>{at.row, at.col});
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
            store(swapped(c), at.col, at.row, finish(apart(sum), TurnedPatch<ROWS, COLS>{at.row, at.col}));
        else
            deliver<KEPT>(sum, c, at, finish);
    }

    // Adds -0. If stores took the sums straight from the products, ptxas would serialise those.
    template <int R, int C> static TILE_FN Tile<float, R, C> apart(Tile<float, R, C> sums) {
        for_held<R, C>([&](int r, int c) {
            asm volatile("add.f32 %0, %0, 0f80000000;" : "+f"(sums.held[r][c]));
        });
        return sums;
    }

    // Finishes a few columns at a time, which leaves registers for what `finish` loads.
    template <int KEPT, class C, class Finish>
    static TILE_FN void deliver(const Tile<float, ROWS, COLS> &sum, const C &c, Place at, Finish finish) {
        constexpr bool BY_OUTBOX = GoesByOutbox<C, ROWS, COLS>;
        constexpr int WIDTH = BY_OUTBOX ? hopper::PIECE_WIDTH<C> : COLS % 32 == 0 ? 32 : COLS;
        constexpr int PARTS = COLS / WIDTH, STRIPS = ROWS / STRIP;
        auto finished = [&](int n) {
            auto part = hopper::columns<WIDTH>(sum, n);
            if constexpr (!BY_OUTBOX || sizeof(typename C::Element) == 4)
                part = apart(part);
            return finish(part, Patch<ROWS, WIDTH>{at.row * ROWS, at.col * PARTS + n});
        };
        if constexpr (BY_OUTBOX) {
            need_outbox();
            Backlog &backlog = c.pipeline->backlog;
            bool is_whole = hopper::is_whole(c, (at.row + 1) * ROWS);
            int top = top_row(c) + int(at.row) * ROWS, left = int(at.col) * COLS;
            TILE_UNROLL for (int n = 0; n < PARTS; ++n) {
                Tile<float, ROWS, WIDTH> part = finished(n);
                if (!is_whole) {
                    store(unmapped(c), at.row, at.col * PARTS + n, part);
                    continue;
                }
                TILE_UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
                    hopper::Piece piece = {};
                    piece.set<typename C::Element>(part, strip, 0);
                    if (strip == STRIPS - 1 && n >= PARTS - KEPT)
                        backlog.pieces[n - (PARTS - KEPT)] = piece;
                    else
                        c.pipeline->outbox.send(c, top + strip * STRIP, left + n * WIDTH, piece);
                }
            }
            if (KEPT > 0 && is_whole) {
                backlog.count = KEPT;
                backlog.top = top + ROWS - STRIP;
                backlog.left = left + COLS - KEPT * WIDTH;
                TILE_UNROLL for (int axis = 0; axis < C::AXES; ++axis) backlog.position[axis] =
                    c.position[axis];
            }
        } else {
            TILE_UNROLL for (int n = 0; n < PARTS; ++n) store(c, at.row, at.col * PARTS + n, finished(n));
        }
    }
};

} // namespace tile::inner
