// Each block takes ROWS tokens, and holds all their logits. TOP is k or more: the stores drop the rest.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int EXPERTS, int TOP>
TILE_FN void moe_router(View logits, View weights, IndexView ids, Const renormalize) {
    auto x = load<ROWS, EXPERTS>(logits, bid(), 0, -inf);
    auto [best, experts] = row_top<TOP>(x);
    auto top = row_max(x);
    auto shares = select(cols_within<TOP>(weights, 0), exp(best - top), 0.0f);
    store(weights, bid(), 0, shares / (renormalize ? row_sum(shares) : row_sum(exp(x - top))));
    store(ids, bid(), 0, experts);
}
TILE_EXPORT(moe_router, 4, 2048, 32);
