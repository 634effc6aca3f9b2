// The skeleton of the hand-scheduled sm_90a kernels: a producer thread feeds rings of stages by TMA, while
// consumer warpgroups multiply. Launch with TG_MAP_MMA and 128 producer_threads. The consumers are the thread
// map, so they may use the tile language, except for what needs a barrier over the block: column reductions,
// transpose() and staged().
#pragma once
#include <tilegym/tile/tile.h>

#include <tilegym/hopper/outbox.h>
#include <tilegym/hopper/wgmma.h>

namespace tile::hopper {

// Thread 0 runs `set_up`, which initialises the rings; then the block splits into its two roles. One thread
// produces, or one in each of PRODUCERS warps, which call produce(n). In a cluster, a thread block must
// outlive its peers' use of its shared memory: see Ring::drain and leave_cluster.
template <int PRODUCER_REGISTERS = THREADS == 384 ? 32 : 56, int PRODUCERS = 1, class SetUp, class Produce,
          class Consume>
TILE_FN void specialise(SetUp set_up, Produce produce, Consume consume) {
    static_assert(TILE_PRODUCER_THREADS == 128, "the producer needs a warpgroup of its own");
    static_assert(PRODUCERS <= 4, "each producer needs a warp of that warpgroup");
    // The producer hands its registers over. One consumer warpgroup has enough without.
    constexpr int CONSUMER_REGISTERS = (512 - PRODUCER_REGISTERS) * 128 / THREADS / 8 * 8;
    if (threadIdx.x == 0)
        set_up();
    if constexpr (CLUSTER > 1) {
        cluster_arrive();
        cluster_wait();
    }
    __syncthreads();
    await_earlier_kernels();

    if (warpgroup() == THREADS / 128) {
        if constexpr (THREADS > 128)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (int producer = whole_warp() - WARPS; producer < PRODUCERS && is_elected()) {
            if constexpr (requires { produce(0); })
                produce(producer);
            else
                produce();
        }
    } else {
        if constexpr (THREADS > 128)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        consume();
    }
}

TILE_FN void sync_consumers() { asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"); }

// By all consumers, once they have read what they need of other thread blocks' shared memory.
TILE_FN void leave_cluster() {
    cluster_arrive();
    cluster_wait();
}

// Adds up a tile over the cluster, in the order of the ranks, through `memory`, which no one else may use any
// more. The warps share the work: true for those that now hold their rows of the total. leave_cluster must
// follow.
template <int M, int N> TILE_FN bool sum_over_cluster(Tile<float, M, N> &sum, char *memory) {
    using Pair = Packet<float, 2>;
    Pair *own = reinterpret_cast<Pair *>(memory) + threadIdx.x;
    auto slot = [](int r, int c) { return (r * Tile<float, M, N>::HELD_COLS + c) / 2 * THREADS; };
    sync_consumers();
    for_held<M, N, 2>([&](int r, int c) { own[slot(r, c)].set(&sum.held[r][c]); });
    cluster_publish();
    cluster_wait();
    if (warp() % CLUSTER != cluster_rank())
        return false;
    sum = zeros<M, N>();
#pragma unroll(M *N / THREADS > 16 ? 1 : CLUSTER)
    for (int rank = 0; rank < CLUSTER; ++rank) {
        const Pair *theirs = static_cast<Pair *>(__cluster_map_shared_rank(own, rank));
        for_held<M, N, 2>([&](int r, int c) {
            Pair pair = theirs[slot(r, c)];
            sum.held[r][c] += pair.get(0);
            sum.held[r][c + 1] += pair.get(1);
        });
    }
    return true;
}

// The n-th WIDTH columns of a tile.
template <int WIDTH, int M, int N>
TILE_FN Tile<float, M, WIDTH> columns(const Tile<float, M, N> &tile, int n) {
    Tile<float, M, WIDTH> part;
    for_held<M, WIDTH>([&](int r, int c) { part.held[r][c] = tile.held[r][n * part.HELD_COLS + c]; });
    return part;
}

} // namespace tile::hopper
