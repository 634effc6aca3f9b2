// A sum whose steps are divided among the thread blocks of a cluster, where there are too few tiles to keep a
// GPU busy. The plan asks tg_split_sum how many there are to be. The parts are added in a fixed order.
#pragma once
#include <tilegym/tile/loops/band.h>
#if TILE_REPLAY
#include <tilegym/tile/loops/hopper/partial_sums.h>
#endif

namespace tile {

// Those of `count` steps that the caller is to take.
TILE_FN Steps own_steps(Index count) {
#if TILE_REPLAY
    return {count * cluster_rank() / CLUSTER, count * (cluster_rank() + 1) / CLUSTER};
#elif defined(TILE_TARGET_CUDA)
    return {0, cluster_rank() == 0 ? count : 0};
#else
    return {0, count};
#endif
}

// Stores the sum over all the steps, given that over the caller's own. A block calls it once.
TILE_FN void store_sum(auto view, Index i, Index j, auto sum) {
#if TILE_REPLAY
    if constexpr (CLUSTER > 1 && !decltype(view)::FOR_PRODUCER) {
        inner::trap_if(view.pipeline->has_exchanged);
        view.pipeline->has_exchanged = true;
        if (!inner::sum_over_cluster(sum))
            return;
    }
#elif defined(TILE_TARGET_CUDA)
    if (cluster_rank() != 0)
        return;
#endif
    store(view, i, j, sum);
}

} // namespace tile
