// A consumer's side of the ring. It waits for a full stage, starts its product, and releases the stage
// before, whose product has then finished.
#pragma once
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

template <class Stage, int DEPTH, int PEERS> class Multiplier {
  public:
    static constexpr bool IS_FP8 = sizeof(typename decltype(Stage::first)::Element) == 1;

    TILE_FN explicit Multiplier(Ring<DEPTH, PEERS> &ring) : ring(ring) {}

    // Sums the products of the next stages, and leaves the last one running. meanwhile(k) is called under the
    // first, with the count of steps begun, and says after how many more to call it again. fp8 has no such
    // time to spare: it calls it once, beforehand, and leaves nothing running.
    template <int M, int N, class Meanwhile>
    TILE_FN void start(Tile<float, M, N> &sum, int steps, Meanwhile meanwhile) {
        __builtin_assume(steps > 0); // if the loop could be skipped, ptxas would serialise the products
        int top = warpgroup_top();
        if constexpr (IS_FP8) {
            meanwhile(1);
            add_up_in_f32(sum, steps, top);
        } else {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 9
            sum =
                zeros<M, N>(); // the first step ignores it, but if it is unset, these serialise the products
#endif
            // A small tile's step is no longer than its few instructions, so the inner loop has only those.
            for (int k = 0, pause = 1; k < steps; pause = smaller(steps, k + meanwhile(k))) {
                __builtin_assume(k < pause);
#pragma unroll 1
                for (; k < pause; ++k, before = at, at.advance()) {
                    Stage stage(at.stage);
                    ring.await(at);
                    start_product(sum, stage.first, stage.second, k > 0, top);
                    await_products<1>(sum);
                    if (k > 0)
                        ring.release(before);
                }
            }
        }
    }
    template <int M, int N> TILE_FN void await(Tile<float, M, N> &sum) {
        if constexpr (!IS_FP8) {
            await_products<0>(sum);
            ring.release(before);
        }
    }

  private:
    // fp8 goes by add_fp8_product. While one warpgroup adds, another's product runs.
    template <int M, int N> TILE_FN void add_up_in_f32(Tile<float, M, N> &sum, int steps, int top) {
        sum = zeros<M, N>();
        for (int k = 0; k < steps; ++k, at.advance()) {
            Stage stage(at.stage);
            ring.await(at);
            add_fp8_product(sum, stage.first, stage.second, top);
            ring.release(at);
        }
    }
    // With two strips, the ring can be attended to under the warpgroup's own products: the release under the
    // upper one, and the next wait under the lower one.
    static constexpr int STRIP = WARPS * 16;
    template <int N> TILE_FN void add_up_in_f32(Tile<float, 2 * STRIP, N> &sum, int steps, int top) {
        auto part = zeros<STRIP, N>();
        auto add_part_to = [&](int strip) {
            await_products<0>(part);
            for_held<STRIP, N>([&](int r, int c) { sum.held[2 * strip + r][c] += part.held[r][c]; });
        };
        sum = zeros<2 * STRIP, N>();
        for (int k = 0; k < steps; ++k, before = at, at.advance()) {
            Stage stage(at.stage);
            ring.await(at);
            add_part_to(1); // of the step before; at first, zeros
            start_product(part, stage.first, stage.second, false, top);
            if (k > 0)
                ring.release(before);
            add_part_to(0);
            start_product(part, stage.first, stage.second, false, top + STRIP);
        }
        add_part_to(1);
        ring.release(before);
    }

    Ring<DEPTH, PEERS> &ring;
    Cursor<DEPTH> at, before;
};

} // namespace products
