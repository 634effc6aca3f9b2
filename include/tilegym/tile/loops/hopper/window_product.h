// convolve() on Hopper. It runs as multiply() does, and the copy engine picks the pixels under each tap.
#pragma once
#include <tilegym/tile/loops/hopper/backlog.h>
#include <tilegym/tile/loops/hopper/multiplier.h>
#include <tilegym/tile/loops/windows.h>

namespace tile::inner {

template <int M, int N, int K, class X, class W> class WindowProduct {
    static_assert(
        requires { X::IN_WINDOWS; }, "a kernel that calls convolve() needs tg_plan_convolve");
    static constexpr int SPARE = (THREADS > 256 ? 128 : 192) - M * N / THREADS; // registers
    using Pixels = StageOf<X, M, K>;
    using Filters = StageOf<W, N, K>;

    struct Stage {
        char *memory;

        TILE_FN Pixels pixels() const { return {memory}; }
        TILE_FN Filters filters() const { return {memory + Pixels::BYTES}; }
        TILE_FN Pixels left() const { return pixels(); }
        TILE_FN auto right() const { return filters().transposed(); }
    };
    struct TurnedStage : Stage {
        TILE_FN Filters left() const { return this->filters(); }
        TILE_FN auto right() const { return this->pixels().transposed(); }
    };

  public:
    template <class Y>
    static TILE_FN void run(const X &x, const W &w, const Y &y, Windows windows, auto finish) {
        need<TILE_NEEDS_STREAM, TILE_PRODUCT_RING, Pixels::BYTES + Filters::BYTES>();
        int steps = int(tiles<K>(x.cols) * windows.taps_down * windows.taps_across);
        if constexpr (X::FOR_PRODUCER)
            produce(x, w, y, windows, steps);
        else if constexpr (TILE_TURNS_PRODUCT)
            consume_turned(y, steps, finish);
        else
            consume(y, steps, finish);
    }

  private:
    static TILE_FN Place own_place(const auto &y) {
        unsigned number = unsigned(own_block()), across = unsigned(tiles<N>(y.cols));
        return {number / across, number % across};
    }

    // The copy engine counts taps from a window's top left corner, where a negative dilation has its last.
    static TILE_FN int first_tap(const Windows &windows, Index taps) {
        return larger(0, int((1 - taps) * windows.dilation));
    }
    static TILE_FN hopper::Corner corner_of(const Windows &windows, unsigned pixel) {
        unsigned width = unsigned(windows.out_width), height = unsigned(windows.out_height);
        auto start = [&](unsigned position, Index taps) {
            return int(position) * int(windows.stride) - int(windows.padding) - first_tap(windows, taps);
        };
        return {int(pixel / width / height), start(pixel / width % height, windows.taps_down),
                start(pixel % width, windows.taps_across)};
    }

    static TILE_FN void produce(const X &x, const W &w, const auto &y, const Windows &windows, int steps) {
        auto [i, j] = own_place(y);
        hopper::Wanted<Filters, W> filters(tile_extent(y.cols, j * N, N), K);
        hopper::Corner corner = corner_of(windows, unsigned(i * M));
        int top = first_tap(windows, windows.taps_down), left = first_tap(windows, windows.taps_across);
        Feed<TILE_PRODUCT_RING> ring(*x.pipeline);
#pragma unroll 1
        for (int step = 0, channel = 0, down = 0, across = 0; step < steps; ++step) {
            if (step == steps - 1)
                JobQueue::ask(*x.pipeline);
            int claimed = ring.claim(Pixels::MOVED_BYTES + filters.bytes());
            Stage stage{ring.memory(claimed)};
            hopper::Barrier &filled = barriers_of(claimed).filled;
            hopper::load_pixels(stage.pixels().base, x, channel, corner, top + down * int(windows.dilation),
                                left + across * int(windows.dilation), filled);
            hopper::load_tile(stage.filters(), slice(w, down * int(windows.taps_across) + across), int(j) * N,
                              channel, filled, 0, 1, filters);
            across = across + 1 == int(windows.taps_across) ? 0 : across + 1;
            down += across == 0;
            if (down == int(windows.taps_down))
                down = 0, channel += K;
        }
    }

    template <class Y, class Finish> static TILE_FN void consume(const Y &y, int steps, Finish &finish) {
        RoundedBacklog<M, N, SPARE, Y, Finish> backlog{y, finish};
        Multiplier<Stage, false> multiplier(*y.pipeline);
        Tile<float, M, N> sum;
        Place at = {};
        multiplier.start(sum, steps, [&](int begun) {
            if (begun == 1) // its division is slow
                at = own_place(y);
            return send_due(backlog, begun, steps);
        });
        backlog.send_all();
        LoadedAhead<M, N, SPARE> ahead;
        finish(zeros<1, 1>(), EarlyPatch<M, N, decltype(ahead)>{at.row, at.col, ahead});
        multiplier.await(sum);
        backlog.take(sum, at, ahead);
    }

    static TILE_FN void consume_turned(const auto &y, int steps, auto &finish) {
        Multiplier<TurnedStage, false> multiplier(*y.pipeline);
        Tile<float, N, M> sum;
        multiplier.start(sum, steps, [=](int) { return steps; });
        Place at = own_place(y);
        multiplier.await(sum);
        store_turned<0>(sum, y, at, finish);
    }
};

} // namespace tile::inner
