// Each block takes ROWS whole rows of logits: two passes for the softmax and its entropy, one to write.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void ppo_loss_tile(View logits, IndexView actions, View old_log_probs, View advantages, View values,
                           View targets, View loss, View dlogits, View dvalue, float clip, float value_weight,
                           float entropy_weight, float scale) {
    auto x = sweep<ROWS, COLS>(logits, -inf);
    auto action = load<ROWS, 1>(actions, bid(), 0);
    auto top = full<ROWS, 1>(-inf), total = zeros<ROWS, 1>(), others = total, weighted = total;
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(x.at(j)));
    for (Index j = 0; j < x.tiles; ++j) {
        auto shifted = x.at(j) - top;
        auto weight = exp(shifted);
        total = total + row_sum(weight);
        others = others + row_sum(select(col_indices<COLS>(j) == action, 0.0f, weight));
        weighted = weighted + row_sum(select(weight > 0.0f, weight * shifted, 0.0f)); // 0 * -inf is NaN
    }
    auto log_total = log(total);
    auto entropy = log_total - weighted / total;

    auto chosen = gather(logits, row_indices<ROWS>(bid()), action, nan_value);
    auto ratio = exp(chosen - top - log_total - load<ROWS, 1>(old_log_probs, bid(), 0));
    auto advantage = load<ROWS, 1>(advantages, bid(), 0);
    auto plain = ratio * advantage, clipped = min(max(ratio, 1.0f - clip), 1.0f + clip) * advantage;
    auto gain = select(clipped < plain, clipped, plain), slope = select(clipped < plain, 0.0f, plain);
    auto miss = load<ROWS, 1>(values, bid(), 0) - load<ROWS, 1>(targets, bid(), 0);
    store(loss, bid(), 0, scale * (value_weight * miss * miss - gain - entropy_weight * entropy));
    store(dvalue, bid(), 0, scale * 2.0f * value_weight * miss);

    auto minus_others = -others / total; // the action's chance minus 1, without the cancellation
    for (Index j = 0; j < x.tiles; ++j) {
        auto log_prob = x.at(j) - top - log_total;
        auto chance = exp(log_prob);
        auto pull = slope * select(col_indices<COLS>(j) == action, minus_others, chance);
        auto spread = select(chance > 0.0f, chance * (log_prob + entropy), 0.0f);
        store(dlogits, bid(), j, scale * (pull + entropy_weight * spread));
    }
}
TILE_EXPORT(ppo_loss_tile, 8, 16);
