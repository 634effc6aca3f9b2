// A block's two roles: a producer warpgroup, which starts copies, and the consumers, which are the thread
// map.
#pragma once
#include <tilegym/hopper/ring.h>

namespace tile::hopper {

// By all threads, once the barriers are initialised. One thread produces, or one in each of PRODUCERS warps.
// Each role has yet to await_earlier_kernels.
// If `TRADES`, the producers keep only PRODUCER_REGISTERS, and hand the rest to the consumers.
template <bool TRADES, int PRODUCER_REGISTERS, int PRODUCERS, class Produce, class Consume>
TILE_FN void split_roles(Produce produce, Consume consume) {
    static_assert(TILE_PRODUCER_THREADS == 128, "the producer needs a warpgroup of its own");
    static_assert(PRODUCERS <= 4, "each producer needs a warp of that warpgroup");
    constexpr int GROUPS = THREADS / 128,
                  AT_ENTRY = 512 / larger(TILE_BLOCKS_PER_SM, 1) / (GROUPS + 1) / 8 * 8;
    constexpr int CONSUMER_REGISTERS = (AT_ENTRY * (GROUPS + 1) - PRODUCER_REGISTERS) / GROUPS / 8 * 8;
    if constexpr (CLUSTER > 1) {
        cluster_arrive();
        cluster_wait();
    }
    __syncthreads();

    if (warpgroup() == GROUPS) {
        if constexpr (TRADES)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (int producer = whole_warp() - WARPS; producer < PRODUCERS && is_elected())
            produce(producer);
    } else {
        if constexpr (TRADES)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        consume();
    }
}

// The warpgroups start their products in turns, so that one's other work runs under another's products.
struct Turns {
    static constexpr int GROUPS = THREADS / 128, FIRST_BARRIER = 2;
    int own = warpgroup();

    // Once in a kernel, before the first turn.
    TILE_FN void begin() const {
        if (own == GROUPS - 1)
            pass();
    }
    TILE_FN void take() const {
        if constexpr (GROUPS > 1)
            asm volatile("bar.sync %0, 256;" ::"r"(FIRST_BARRIER + own) : "memory");
    }
    TILE_FN void pass() const {
        if constexpr (GROUPS > 1)
            asm volatile("bar.arrive %0, 256;" ::"r"(FIRST_BARRIER + (own + 1 == GROUPS ? 0 : own + 1))
                         : "memory");
    }
};

} // namespace tile::hopper
