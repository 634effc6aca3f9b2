// The skeleton of the hand-scheduled sm_90a kernels: one producer thread feeds rings of stages by TMA, while
// consumer warpgroups multiply. Launch with TG_MAP_MMA and 128 producer_threads. The consumers are the thread
// map, so they may use the tile language, except for what needs a barrier over the block: column reductions,
// transpose() and staged().
#pragma once
#include <tilegym/tile/tile.h>

#include <tilegym/hopper/tma.h>
#include <tilegym/hopper/wgmma.h>

namespace tile::hopper {

// Thread 0 runs `set_up`, which initialises the rings; then the block splits into its two roles.
template <class SetUp, class Produce, class Consume> TILE_FN void specialise(SetUp set_up, Produce produce, Consume consume) {
    static_assert(TILE_PRODUCER_THREADS == 128, "the producer needs a warpgroup of its own");
    // The producer hands its registers over. One consumer warpgroup has enough without.
    constexpr int PRODUCER_REGISTERS = THREADS == 384 ? 32 : 40, CONSUMER_REGISTERS = THREADS == 384 ? 160 : 232;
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
    if constexpr (CLUSTER > 1) { // a block must outlive its peers' arrivals at its barriers
        cluster_arrive();
        cluster_wait();
    }
}

// Stores 16-bit results through shared memory, so that the copy engine writes them while the next product
// runs. Each warp has two slots of 16 lines, and so needs no barrier with the others. The plan passes the
// view by tg_arg_staged(tensor, 16, 64); any other view is stored from registers.
class Outbox {
  public:
    static constexpr int SLOT_BYTES = 16 * LINE_BYTES, BYTES = WARPS * 2 * SLOT_BYTES;

    TILE_FN explicit Outbox(char *memory) : slots(memory + warp() * 2 * SLOT_BYTES) {}
    TILE_FN ~Outbox() { await_box_reads<0>(); }

    template <class V, int M, int N> TILE_FN void store(const V &view, Index i, Index j, const Tile<float, M, N> &tile) {
        if constexpr (V::MAPPED && V::ORDER == Order::rows && sizeof(typename V::Element) == 2 && N % 64 == 0) {
            TILE_UNROLL for (int r = 0; r < tile.HELD_ROWS; r += 2) {
                TILE_UNROLL for (int col = 0; col < N; col += 64) {
                    send(view, int(i) * M + row_step(r) + warp() * 16, int(j) * N + col, &tile.held[r][col / 4], &tile.held[r + 1][col / 4]);
                }
            }
        } else {
            tile::store(view, i, j, tile);
        }
    }

  private:
    char *slots;
    int turn = 0;

    template <class V> TILE_FN void send(const V &view, int row, int col, const float *upper, const float *lower) {
        using T = typename V::Element;
        SharedTile<T, 16, 64, true> slot{slots + turn * SLOT_BYTES};
        turn ^= 1;
        await_box_reads<1>();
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
