// Adds up a tile of which several thread blocks each summed a part of K. The parts are added in a fixed
// order. Both functions work warp by warp, and give true in the one warp that then holds its rows of the
// total.
#pragma once
#include <tilegym/tile/cuda/pipeline/jobs.h>

namespace tile::inner {

using Quad = Packet<float, 4>;

// A thread's sums travel in the order of its registers: calls visit(n, quad), and keeps what it leaves there.
template <int M, int N, class Visit> TILE_FN void for_quads(Tile<float, M, N> &sum, Visit visit) {
    for_held<M, N, 2>([&](int r, int c) {
        if (r % 2 == 1)
            return;
        Quad quad = {sum.held[r][c], sum.held[r][c + 1], sum.held[r + 1][c], sum.held[r + 1][c + 1]};
        visit((r / 2 * sum.HELD_COLS + c) / 2, quad);
        TILE_UNROLL for (int n = 0; n < 4; ++n) sum.held[r + n / 2][c + n % 2] = quad.element[n];
    });
}

TILE_FN void add_to(Quad &total, Quad part) {
    TILE_UNROLL for (int n = 0; n < 4; ++n) total.element[n] += part.element[n];
}

// Over a cluster that has one job. Its thread blocks share the warps' rows out among themselves.
template <int M, int N> TILE_FN bool sum_over_cluster(Tile<float, M, N> &sum) {
    constexpr int QUADS = M * N / THREADS / 4;
    __shared__ Quad arrivals[(WARPS + CLUSTER - 1) / CLUSTER][CLUSTER][QUADS][32];
    int own = hopper::whole_warp(), receiver = own % CLUSTER;
    auto &parts = arrivals[own / CLUSTER];
    hopper::Barrier &arrived = exchange_barrier(own);
    for_quads(sum, [&](int n, Quad quad) {
        hopper::send_to_peer(&parts[cluster_rank()][n][lane()], quad, arrived, receiver);
    });
    if (receiver != cluster_rank())
        return false;
    if (lane() == 0)
        arrived.arrive_expecting(sizeof parts);
    arrived.wait(0);
    for_quads(sum, [&](int n, Quad &total) {
        total = parts[0][n][lane()];
        TILE_UNROLL for (int rank = 1; rank < CLUSTER; ++rank) add_to(total, parts[rank][n][lane()]);
    });
    return true;
}

// Over the jobs that share a tile, through the workspace. Whichever ends last adds, so none depends on when,
// or whether yet, another has started. That should be the first piece, whose sums then need not travel: it
// gives the others a few microseconds.
template <int M, int N>
TILE_FN bool sum_over_pieces(Tile<float, M, N> &sum, const tile_schedule &s, int shared_tile, int piece) {
    constexpr int PATIENCE = 24;
    unsigned place = (shared_tile - 1) * CLUSTER + cluster_rank();
    unsigned *ended = s.tile_counters + place * WARPS + warp();
    auto sums_of = [&](unsigned n) {
        return reinterpret_cast<Quad *>(s.partials + (place * (s.pieces + 1) + n) * (M * N)) + threadIdx.x;
    };

    bool is_last = false;
    for (int tries = piece == 0 ? PATIENCE : 0; tries > 0 && !is_last; --tries) {
        unsigned seen;
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(ended) : "memory");
        is_last = __all_sync(ALL_LANES, seen == s.pieces);
    }
    unsigned next = 1;
    if (!is_last) {
        Quad *own = sums_of(piece);
        for_quads(sum, [&](int n, Quad quad) { own[n * THREADS] = quad; });
        __syncwarp();
        unsigned before = 0;
        if (lane() == 0)
            asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;"
                         : "=r"(before)
                         : "l"(ended)
                         : "memory");
        __syncwarp();
        if (unsigned(uniform(int(before))) != s.pieces)
            return false;
        sum = full<M, N>(-0.0f);
        next = 0;
    }
    if (lane() == 0)
        *ended = 0;
#pragma unroll 1
    for (; next <= s.pieces; ++next) {
        const Quad *theirs = sums_of(next);
        for_quads(sum, [&](int n, Quad &total) { add_to(total, theirs[n * THREADS]); });
    }
    return true;
}

} // namespace tile::inner
