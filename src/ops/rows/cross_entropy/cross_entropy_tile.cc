// A target out of range gathers NaN, which spoils its own row and no other.
#include "common/exponentials_tile.h"
using namespace tile;

// Each block takes ROWS whole rows, in one pass.
template <int ROWS, int COLS>
TILE_FN void cross_entropy(View logits, IndexView targets, View loss, View lse, Index ignore_index) {
    auto target = load<ROWS, 1>(targets, bid(), 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), target, nan_value);
    auto [shift, total] = sum_exponentials<ROWS>(sweep<ROWS, COLS>(logits, -inf));
    store(loss, bid(), 0, select(target == ignore_index, 0.0f, (shift - chosen) + log(total)));
    if (lse)
        store(lse, bid(), 0, shift + log(total));
}
TILE_EXPORT(cross_entropy, 8, 128);

// An f32 lse of `coarse` or more has rounded too much of its row's sum away. This finds what it lacks. Each
// block takes ROWS rows, and reads their logits only if one of them needs it.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_remainder(View remainder, View lse, View logits, float coarse) {
    auto rounded = load<ROWS, 1>(lse, bid(), 0);
    auto is_coarse = abs(rounded) >= coarse;
    auto total = zeros<ROWS, 1>();
    Index steps = any(is_coarse) ? tiles<COLS>(logits.cols) : 0;
    for (Index j = 0; j < steps; ++j)
        total = total + row_sum(exp(load<ROWS, COLS>(logits, bid(), j, -inf) - rounded));
    store(remainder, bid(), 0, select(is_coarse, log(total), 0.0f));
}
TILE_EXPORT(cross_entropy_remainder, 8, 128);

// Each block takes one tile.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_backward(View logits, View grad, IndexView targets, View lse, View remainder,
                                    View dlogits, Index ignore_index) {
    auto [i, j] = place<ROWS, COLS>(logits);
    auto x = load<ROWS, COLS>(logits, i, j);
    auto target = load<ROWS, 1>(targets, i, 0);
    auto scale = select((target >= 0) & (target < logits.cols), load<ROWS, 1>(grad, i, 0), nan_value);
    auto chance = exp(x - load<ROWS, 1>(lse, i, 0) - load<ROWS, 1>(remainder, i, 0));
    auto slope = select(col_indices<COLS>(j) == target, chance - 1.0f, chance);
    store(dlogits, i, j, select(target == ignore_index, 0.0f, slope * scale));
}
TILE_EXPORT(cross_entropy_backward, 1, 512);
