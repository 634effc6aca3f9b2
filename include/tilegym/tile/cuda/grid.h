// Where a block stands in the grid, and a thread in its block.
//
// Under either map the threads form a THREAD_ROWS x THREAD_COLS pattern, which repeats over a tile. A cluster
// is one block to the kernel: its thread blocks stand side by side in the pattern.
#pragma once
#include <tilegym/tile/cuda/elements.h>

#if TILE_BLOCKS_PER_SM
#define TILE_BOUNDS __launch_bounds__(TILE_THREADS + TILE_PRODUCER_THREADS, TILE_BLOCKS_PER_SM)
#else
#define TILE_BOUNDS __launch_bounds__(TILE_THREADS + TILE_PRODUCER_THREADS)
#endif
#if TILE_CLUSTER > 1
#define TILE_ENTRY extern "C" __global__ void TILE_BOUNDS __cluster_dims__(TILE_CLUSTER, 1, 1)
#else
#define TILE_ENTRY extern "C" __global__ void TILE_BOUNDS
#endif

namespace tile {

constexpr int THREADS = TILE_THREADS, WARPS = THREADS / 32, CLUSTER = TILE_CLUSTER;
constexpr bool FRAGMENTS = TILE_MAP == TILE_MAP_MMA;
constexpr int ROW_CLUSTER = TILE_MAP == TILE_MAP_ROWS ? CLUSTER : 1;
constexpr int RUN = FRAGMENTS ? 2 : TILE_RUN;
constexpr int THREADS_PER_ROW = FRAGMENTS ? 4 : TILE_THREADS_PER_ROW; // within one thread block
constexpr int THREAD_ROWS = THREADS / THREADS_PER_ROW, THREAD_COLS = THREADS_PER_ROW * ROW_CLUSTER;

TILE_FN Index block_count() { return gridDim.x / CLUSTER; }
TILE_FN int cluster_rank() { return blockIdx.x % CLUSTER; }
TILE_FN int lane() { return threadIdx.x % 32; }
TILE_FN int warp() { return threadIdx.x / 32; }

// With TILE_REPLAY, a thread beyond the map runs the kernel only to fetch its staged tiles: see jobs.h. There
// a primitive must have no effect, so that all the work on tiles is dead code.
TILE_FN bool is_producer() { return TILE_REPLAY && threadIdx.x >= THREADS; }

namespace inner {

// Tells the compiler that all lanes have one value, so that what follows from it stays in uniform registers.
TILE_FN int uniform(int value) { return is_producer() ? value : __shfl_sync(0xffffffffu, value, 0); }

struct alignas(16) Job {
    int block, slice;      // as bid() gives them; no job is left once `block` is negative
    int shared_tile;       // counted from 1, if several jobs each take a piece of this one's product
    char piece;            // the first is the longest
    bool is_backwards;     // in every other wave, to begin with what the L2 still holds
    unsigned short queued; // how many jobs have come through the block's queue, with this one
};
// By a whole warp. The shuffle keeps the address from taking a register for good.
TILE_FN Job &own_job() {
    __shared__ Job of_each_warp[WARPS + 1];
    return of_each_warp[is_producer() ? WARPS : uniform(warp())];
}
TILE_FN Index own_block() { return unsigned(uniform(own_job().block)); }

// Never defined, so that the compiler reports it. See UnfinishedBacklog.
extern "C" __device__ Index a_kernel_of_tg_plan_multiply_has_no_bid();

} // namespace inner

TILE_FN Index bid(int axis = 0) {
#if TILE_FINISHES_LATE
    return axis == 0 ? inner::a_kernel_of_tg_plan_multiply_has_no_bid() : 0;
#elif TILE_REPLAY
    return axis == 0 ? inner::own_block() : unsigned(inner::uniform(inner::own_job().slice));
#else
    return axis == 0 ? blockIdx.x / CLUSTER : blockIdx.y + blockIdx.z * gridDim.y;
#endif
}

// A barrier over the thread map.
TILE_FN void sync_block() {
    if constexpr (TILE_PRODUCER_THREADS == 0)
        __syncthreads();
    else if (!is_producer())
        asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory");
}

TILE_FN int thread_row() { return THREAD_ROWS == 1 ? 0 : threadIdx.x / THREADS_PER_ROW; }
TILE_FN int thread_col() {
    return threadIdx.x % THREADS_PER_ROW + (ROW_CLUSTER > 1 ? cluster_rank() * THREADS_PER_ROW : 0);
}

// A thread's element (r, c) is the tile's (first_row + row_step(r), first_col + col_step(c)). Along an axis
// of extent 1 every thread holds a copy.
template <int ROWS> TILE_FN int first_row() {
    return ROWS == 1 ? 0 : FRAGMENTS ? warp() * 16 + lane() / 4 : thread_row();
}
template <int COLS> TILE_FN int first_col() { return COLS == 1 ? 0 : thread_col() * RUN; }
TILE_FN constexpr int row_step(int r) { return FRAGMENTS ? r / 2 * WARPS * 16 + r % 2 * 8 : r * THREAD_ROWS; }
TILE_FN constexpr int col_step(int c) { return c / RUN * THREAD_COLS * RUN + c % RUN; }

// Of the threads that hold copies, the one that stores.
template <int ROWS, int COLS> TILE_FN bool is_owner() {
    return (ROWS > 1 || thread_row() == 0) && (COLS > 1 || thread_col() == 0);
}

TILE_FN unsigned shared_address(const void *pointer) { return unsigned(__cvta_generic_to_shared(pointer)); }
// The same place in the shared memory of another thread block of the cluster.
TILE_FN unsigned peer_address(const void *pointer, int rank) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

// The halves of a barrier over the cluster. Only a publishing arrival makes this thread's writes visible.
TILE_FN void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
// A plain arrival can overtake the thread's reads of shared memory.
TILE_FN void cluster_arrive_after_reads() {
    asm volatile("fence.acq_rel.cta;" ::: "memory");
    cluster_arrive();
}
TILE_FN void cluster_publish() { asm volatile("barrier.cluster.arrive.release;" ::: "memory"); }
TILE_FN void cluster_wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

// From sm_90 on, a kernel may start while the one before it still runs, and must not touch global memory
// until this returns. It then lets the next kernel start in the same way.
TILE_FN void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
// The producer puts that off until it reads, so that its first job is worked out by then.
TILE_FN void producer_awaits_earlier_kernels() {
    if (is_producer())
        await_earlier_kernels();
}

// The entry point holds one of these round the kernel.
struct KernelScope {
    TILE_FN KernelScope() {
        if constexpr (ROW_CLUSTER > 1)
            cluster_arrive(); // see begin_exchange
        if constexpr (TILE_PRODUCER_THREADS == 0)
            await_earlier_kernels(); // roles wait later, once their barriers are set up
    }
    TILE_FN ~KernelScope() {
        if constexpr (ROW_CLUSTER > 1)
            cluster_wait();
    }
};

} // namespace tile
