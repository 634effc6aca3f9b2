// Each block takes ROWS tokens, and holds all their logits. TOP is k or more: the stores drop the rest.
#include "common/activations_tile.h"
#include "rows/common/order_tile.h"
using namespace activation;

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

// Of a row of logits, or of some of them.
TILE_FN auto scores_of(const auto &some, const auto &x, bool is_sigmoid) {
    auto top = row_max(x);
    return is_sigmoid ? sigmoid(some) : exp(some - top) / row_sum(exp(x - top));
}

// The chosen ones' scores, scaled to add up to 1. It starts from their logarithms, so none can underflow.
TILE_FN auto renormalized(auto chosen, const auto &is_chosen, bool is_sigmoid) {
    if (is_sigmoid)
        chosen = select(chosen < 0.0f, chosen, 0.0f) - log1p(exp(-abs(chosen)));
    chosen = select(is_chosen, chosen, -inf);
    auto shares = exp(chosen - row_max(chosen));
    return shares / row_sum(shares);
}

// Which experts are in the `kept` best of the groups of `size`. A group counts its best `merits`, or two.
template <int GROUPS, class X>
TILE_FN auto in_best_groups(const X &merits, int size, int groups, int kept, bool by_two) {
    constexpr int ROWS = Shape<X>::ROWS, EXPERTS = Shape<X>::COLS;
    auto experts = cast<int>(iota_cols<EXPERTS>()), group_of = experts / size;
    auto slots = cast<int>(iota_cols<GROUPS>());
    auto keys = full<ROWS, GROUPS>(LAST_KEY);
    auto ranked = select(isnan(merits), inf, merits);
    for (int group = 0; group < groups; ++group) {
        auto own = select(group_of == group, ranked, -inf);
        auto merit = row_max(own);
        if (by_two)
            merit += row_max(select(experts == row_min(select(own == merit, experts, EXPERTS)), -inf, own));
        keys = select(slots == group, order_keys(merit), keys);
    }
    auto is_kept = full<ROWS, EXPERTS>(false);
    for (int taken = 0; taken < kept; ++taken) {
        auto best = row_min(select(keys == row_max(keys), slots, GROUPS));
        keys = select(slots == best, LAST_KEY, keys);
        is_kept = is_kept | (group_of == best);
    }
    return is_kept;
}

// The same with every attribute. Without a bias the logits have the scores' order, and none of their ties.
template <int ROWS, int EXPERTS, int TOP, int GROUPS>
TILE_FN void moe_general_router(View logits, View weights, IndexView ids, View bias, Const renormalize,
                                Const is_sigmoid, Const group_terms, Index groups, Index kept, float scale) {
    auto x = load<ROWS, EXPERTS>(logits, bid(), 0, -inf);
    auto merits = x;
    if (bias || group_terms == 2)
        merits = scores_of(x, x, is_sigmoid);
    if (bias)
        merits += load<1, EXPERTS>(bias, 0, 0);
    auto keys = select(cols_within<EXPERTS>(logits, 0), order_keys(bias ? merits : x), LAST_KEY);
    if (group_terms > 0)
        keys = select(in_best_groups<GROUPS>(merits, int(logits.cols) / int(groups), int(groups), int(kept),
                                             group_terms == 2),
                      keys, LAST_KEY);
    auto experts = row_top<TOP>(keys).indices;
    auto chosen = gather(logits, row_indices<ROWS>(bid()), experts);
    auto shares = renormalize ? renormalized(chosen, cols_within<TOP>(weights, 0), is_sigmoid)
                              : scores_of(chosen, x, is_sigmoid);
    store(weights, bid(), 0, shares * scale);
    store(ids, bid(), 0, experts);
}
TILE_EXPORT(moe_general_router, 4, 2048, 32, 32);

// Each slot's gradient goes to its own logit, and under a plain softmax to all of them.
template <int ROWS, int EXPERTS, int TOP>
TILE_FN void moe_router_backward(View logits, View grad, IndexView ids, View dlogits, Const renormalize,
                                 Const is_sigmoid, float scale) {
    auto x = load<ROWS, EXPERTS>(logits, bid(), 0, -inf);
    auto experts = load<ROWS, TOP>(ids, bid(), 0);
    auto is_chosen = cols_within<TOP>(grad, 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), experts, nan_value);
    auto g = load<ROWS, TOP>(grad, bid(), 0) * scale;
    auto shares =
        renormalize ? renormalized(chosen, is_chosen, is_sigmoid) : scores_of(chosen, x, is_sigmoid);
    auto mean = row_sum(select(is_chosen, g * shares, 0.0f));
    auto by_slot = (renormalize ? g - mean : g) * shares;
    if (is_sigmoid)
        by_slot = by_slot * sigmoid(-chosen);
    auto dx = zeros<ROWS, EXPERTS>();
    if (!renormalize && !is_sigmoid)
        dx = -scores_of(x, x, false) * mean;
    auto places = cast<int>(experts);
    auto cols = cast<int>(iota_cols<EXPERTS>());
    for (Index slot = 0; slot < grad.cols; ++slot)
        dx += select(cols == subtile<ROWS, 1>(places, 0, slot), subtile<ROWS, 1>(by_slot, 0, slot), 0.0f);
    auto is_stray = is_chosen & ((experts < Index(0)) | (experts >= logits.cols));
    store(dlogits, bid(), 0, select(row_max(cast<int>(is_stray)) > 0, nan_value, dx));
}
TILE_EXPORT(moe_router_backward, 4, 2048, 32);
