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

// Each block takes one tile.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_backward(View logits, View grad, IndexView targets, View lse, View dlogits,
                                    Index ignore_index) {
    auto [i, j] = place<ROWS, COLS>(logits);
    auto x = load<ROWS, COLS>(logits, i, j);
    auto target = load<ROWS, 1>(targets, i, 0);
    auto scale = select((target >= 0) & (target < logits.cols), load<ROWS, 1>(grad, i, 0), nan_value);
    auto chance = exp(x - load<ROWS, 1>(lse, i, 0));
    auto slope = select(col_indices<COLS>(j) == target, chance - 1.0f, chance);
    store(dlogits, i, j, select(target == ignore_index, 0.0f, slope * scale));
}
TILE_EXPORT(cross_entropy_backward, 1, 512);
