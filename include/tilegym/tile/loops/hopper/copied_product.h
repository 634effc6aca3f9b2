// multiply_rows() on Hopper, for tiles that the block's own threads copy. They do that under the products,
// and at only 32 bytes a cycle, so they leave the second stream to the copy engine if that can fetch it.
#pragma once
#include <tilegym/tile/running.h>

namespace tile::inner {

template <class A, class B> TILE_FN constexpr bool copies_under_products() {
    using Right = decltype(typename B::Stage{}.transposed());
    return !(A::IS_FED && B::IS_FED) && STAGES > 2 &&
           can_run_on<typename A::Stage, Right, A::Stage::ROWS, Right::COLS>();
}

// The barrier of step k publishes its stage, and frees that of step k - 2: the product between is still
// running.
template <int M, int N, class A, class B>
TILE_FN Tile<float, M, N> copied_product(int steps, const A &a, const B &b) {
    constexpr int BYTES = A::Stage::BYTES + B::Stage::BYTES, AHEAD = STAGES - 2;
    need<TILE_NEEDS_COPIES, TILE_COPIED_RING, BYTES>();
    auto at_step = [&](unsigned k, auto visit) {
        with_tiles<A, B>(a.view.pipeline->template memory_of<TILE_COPIED_RING>(0) + k % STAGES * BYTES,
                         visit);
    };
    auto sum = zeros<M, N>();
    if (is_producer() || steps <= 0)
        return sum;
    __shared__ hopper::Barrier filled[STAGES];
    bool fetches = B::IS_MAPPED && hopper::whole_warp() == 0;
    auto for_barriers = [&](auto visit) {
        if (fetches && hopper::is_elected())
            TILE_UNROLL for (hopper::Barrier &each : filled) visit(each);
    };
    for_barriers([](hopper::Barrier &each) { each.init(1); });
    if constexpr (B::IS_MAPPED) {
        hopper::fence_async_reads();
        sync_block();
    }
    auto copy = [&](int k) {
        if (k < steps)
            at_step(unsigned(k), [&](const auto &left, const auto &right) {
                if constexpr (!B::IS_MAPPED) {
                    b.copy(right, k);
                } else if (fetches && hopper::is_elected()) {
                    auto from = b.at(b.view, k);
                    filled[unsigned(k) % STAGES].arrive_expecting(right.MOVED_BYTES);
                    fetch(right, filled[unsigned(k) % STAGES], from.view, from.i, from.j);
                }
                a.copy(left, k);
            });
        commit_copies();
    };
#pragma unroll 1
    for (int k = 0; k < AHEAD; ++k)
        copy(k);
    int top = hopper::warpgroup_top();
#pragma unroll 1
    for (int k = 0; k < steps; ++k) {
        await_copies<AHEAD - 1>();
        if constexpr (B::IS_MAPPED)
            filled[unsigned(k) % STAGES].wait(unsigned(k) / STAGES % 2);
        at_step(unsigned(k), [&](const auto &left, const auto &right) {
            hopper::start_product(sum, left, transpose(right), k > 0, top);
        });
        copy(k + AHEAD);
        hopper::await_products<1>(sum);
    }
    hopper::await_products<0>(sum);
    sync_block();
    for_barriers([](hopper::Barrier &each) { each.retire(); });
    return sum;
}

} // namespace tile::inner
