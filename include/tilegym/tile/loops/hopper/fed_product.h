// multiply()'s ring and loop, for a kernel that starts each step's copies itself.
#pragma once
#include <tilegym/tile/loops/hopper/backlog.h>
#include <tilegym/tile/loops/hopper/multiplier.h>

namespace tile::hopper {

template <class Left, class Right> struct Factors {
    char *memory;

    TILE_FN Left left() const { return {memory}; }
    TILE_FN Right right() const { return {memory + Left::BYTES}; }
};

// Sums left * right over at least one step, and passes the sums to use(). For each step in turn the producer
// calls fetch(left, right, filled), whose copies bring `bytes`. `view` is any of the kernel's.
template <class Left, class Right, class V>
TILE_FN void fed_product(const V &view, int steps, int bytes, auto fetch, auto use) {
    inner::need<TILE_NEEDS_STREAM, TILE_PRODUCT_RING, Left::BYTES + Right::BYTES>();
    if constexpr (V::FOR_PRODUCER) {
        inner::Feed<TILE_PRODUCT_RING> ring(*view.pipeline);
#pragma unroll 1
        for (int step = 0; step < steps; ++step) {
            if (step == steps - 1)
                inner::JobQueue::ask(*view.pipeline);
            int claimed = ring.claim(bytes);
            Factors<Left, Right> stage{ring.memory(claimed)};
            fetch(stage.left(), stage.right(), inner::barriers_of(claimed).filled);
        }
    } else {
        inner::Multiplier<Factors<Left, Right>, false> multiplier(*view.pipeline);
        Tile<float, Left::ROWS, Right::COLS> sum;
        multiplier.start(sum, steps, [=](int) { return steps; });
        multiplier.await(sum);
        use(sum);
    }
}

} // namespace tile::hopper
