// The skeleton of the hand-scheduled sm_90a kernels: a producer thread feeds rings of stages by TMA, while
// consumer warpgroups multiply. Launch with TG_MAP_MMA and 128 producer_threads. The consumers are the thread
// map, so they may use the tile language.
#pragma once
#include <tilegym/tile/tile.h>

#include <tilegym/hopper/outbox.h>
#include <tilegym/hopper/roles.h>
#include <tilegym/hopper/wgmma.h>

namespace tile::hopper {

// Thread 0 runs `set_up`, which initialises the rings; then the block splits into its two roles. One thread
// produces, or one in each of PRODUCERS warps, which call produce(n). In a cluster, a thread block must
// outlive its peers' use of its shared memory: see Ring::drain.
template <int PRODUCER_REGISTERS = THREADS == 384 ? 32 : 56, int PRODUCERS = 1, class SetUp, class Produce,
          class Consume>
TILE_FN void specialise(SetUp set_up, Produce produce, Consume consume) {
    if (threadIdx.x == 0)
        set_up();
    auto produce_as = [&](int producer) {
        await_earlier_kernels();
        if constexpr (requires { produce(0); })
            produce(producer);
        else
            produce();
    };
    // One consumer warpgroup has enough registers of its own.
    split_roles<(THREADS > 128), PRODUCER_REGISTERS, PRODUCERS>(produce_as, [&] {
        await_earlier_kernels();
        consume();
    });
}

TILE_FN void sync_consumers() { asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"); }

// The two tiles of one stage of a ring at the start of dynamic shared memory.
template <class First, class Second> struct StagePair {
    static constexpr int BYTES = First::BYTES + Second::BYTES;
    First first;
    Second second;

    TILE_FN explicit StagePair(int stage)
        : first{dynamic_shared() + stage * BYTES}, second{first.base + First::BYTES} {}
};

} // namespace tile::hopper
