// The skeleton of the hand-scheduled sm_90a kernels: one producer thread feeds rings of stages by TMA, while
// consumer warpgroups multiply. Launch with TG_MAP_MMA and 128 producer_threads. The consumers are the thread
// map, so they may use the tile language, except for what needs a barrier over the block: column reductions,
// transpose() and staged().
#pragma once
#include <tilegym/tile/tile.h>

#include <tilegym/hopper/tma.h>
#include <tilegym/hopper/wgmma.h>

namespace tile::hopper {

// Thread 0 runs `set_up`, which initialises the rings; then the block splits into its two roles. In a cluster, a
// thread block must outlive its peers' use of its shared memory: see Ring::drain and leave_cluster.
template <class SetUp, class Produce, class Consume> TILE_FN void specialise(SetUp set_up, Produce produce, Consume consume) {
    static_assert(TILE_PRODUCER_THREADS == 128, "the producer needs a warpgroup of its own");
    // The producer hands its registers over. One consumer warpgroup has enough without.
    constexpr int PRODUCER_REGISTERS = THREADS == 384 ? 32 : 56, CONSUMER_REGISTERS = THREADS == 384 ? 160 : 224;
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
        if (threadIdx.x == THREADS)
            produce();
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
// more. The warps share the work: true for those that now hold their rows of the total. leave_cluster must follow.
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
#pragma unroll(M * N / THREADS > 16 ? 1 : CLUSTER)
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
template <int WIDTH, int M, int N> TILE_FN Tile<float, M, WIDTH> columns(const Tile<float, M, N> &tile, int n) {
    Tile<float, M, WIDTH> part;
    for_held<M, WIDTH>([&](int r, int c) { part.held[r][c] = tile.held[r][n * part.HELD_COLS + c]; });
    return part;
}

// Stores 16-bit results through shared memory, so that the copy engine writes them while the next product
// runs. Each warp has its own slots of 16 lines, and so needs no barrier with the others. The plan passes the
// view by tg_arg_staged(tensor, 16, 64); any other view is stored from registers.
template <int SLOTS = 2> class Outbox {
  public:
    static constexpr int SLOT_BYTES = 16 * LINE_BYTES, BYTES = WARPS * SLOTS * SLOT_BYTES;

    TILE_FN explicit Outbox(char *memory) : slots(memory + warp() * SLOTS * SLOT_BYTES) {}
    TILE_FN ~Outbox() { await_box_reads<0>(); }

    template <class V, int M, int N> TILE_FN void store(const V &view, Index i, Index j, const Tile<float, M, N> &tile) {
        if constexpr (V::MAPPED && V::ALIGNED && V::ORDER == Order::rows && sizeof(typename V::Element) == 2 && N % 64 == 0) {
            if (!V::RANGED || (i + 1) * M <= view.rows) {
                int top = top_row(view) + int(i) * M + warp() * 16;
                for_held<M, N, 16>([&](int r, int c) {
                    if (r % 2 == 0)
                        send(view, top + row_step(r), int(j) * N + col_step(c), &tile.held[r][c], &tile.held[r + 1][c]);
                });
                return;
            }
        }
        tile::store(view, i, j, tile);
    }

  private:
    char *slots;
    int turn = 0;

    template <class V> TILE_FN void send(const V &view, int row, int col, const float *upper, const float *lower) {
        using T = typename V::Element;
        SharedTile<T, 16, 64, true> slot{slots + turn * SLOT_BYTES};
        turn = turn + 1 == SLOTS ? 0 : turn + 1;
        await_box_reads<SLOTS - 1>();
        __syncwarp();
        TILE_UNROLL for (int c = 0; c < 16; c += 4) {
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         :
                         : "r"(shared_address(slot.at(lane() % 16, c * 4 + lane() / 16 * 8))),
                           "r"(pack_pair<T>(upper[c], upper[c + 1])), "r"(pack_pair<T>(lower[c], lower[c + 1])),
                           "r"(pack_pair<T>(upper[c + 2], upper[c + 3])), "r"(pack_pair<T>(lower[c + 2], lower[c + 3]))
                         : "memory");
        }
        fence_async_reads();
        __syncwarp();
        if (lane() == 0)
            store_box(view, col, row, slot.base);
    }
};

} // namespace tile::hopper
