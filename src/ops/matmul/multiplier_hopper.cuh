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
    // The tensor cores keep only about 14 bits of an fp8 sum, so each strip's product with a stage is added
    // in f32. While one warpgroup adds, another's product runs. That leaves no time for more, so the ring is
    // attended to under the warpgroup's own products.
    template <int M, int N> TILE_FN void add_up_in_f32(Tile<float, M, N> &sum, int steps, int top) {
        constexpr int STRIP = WARPS * 16, STRIPS = M / STRIP;
        auto part = zeros<STRIP, N>();
        auto add_part_to = [&](int strip) {
            for_held<STRIP, N>([&](int r, int c) { sum.held[2 * strip + r][c] += part.held[r][c]; });
        };
        sum = zeros<M, N>();
        for (int k = 0; k < steps; ++k, before = at, at.advance()) {
            Stage stage(at.stage);
            ring.await(at);
            TILE_UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
                await_products<0>(part);
                if (STRIPS == 1 && k > 0) // one product is too short to hide both this and the next wait
                    ring.release(before);
                add_part_to((strip + STRIPS - 1) % STRIPS); // the strip before; at first, zeros
                start_product(part, stage.first, stage.second, false, top + strip * STRIP);
                if (STRIPS > 1 && strip == 0 && k > 0)
                    ring.release(before);
            }
        }
        await_products<0>(part);
        ring.release(before);
        add_part_to(STRIPS - 1);
    }

    Ring<DEPTH, PEERS> &ring;
    Cursor<DEPTH> at, before;
};

} // namespace products
