// A target out of range gathers NaN, which spoils its own row and no other.
#include "rows/cross_entropy/terms_tile.h"

// Each block takes ROWS whole rows, in one pass.
template <int ROWS, int COLS>
TILE_FN void cross_entropy(View logits, IndexView targets, View loss, View lse, Index ignore_index,
                           View class_weights, View weight_sum, Const kinds, float scale, float cap,
                           float smoothing, float z_loss) {
    Terms terms = {kinds, scale, cap, smoothing, z_loss};
    auto target = load<ROWS, 1>(targets, bid(), 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), target, nan_value);
    auto rows = row_losses<ROWS, COLS>(sweep<ROWS, COLS>(logits, -inf), chosen,
                                       target_weights<ROWS>(class_weights, target), class_weights, weight_sum,
                                       terms, terms);
    store(loss, bid(), 0, select(target == ignore_index, 0.0f, rows.loss));
    if (lse)
        store(lse, bid(), 0, rows.shift + log(rows.total));
}
TILE_EXPORT(cross_entropy, 8, 128);

// One block adds up the losses and the targets' weights, each of which lie in one row.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_totals(View losses, IndexView targets, View class_weights, View total, View count,
                                  Index ignore_index) {
    auto sums = zeros<1, COLS>(), weights = zeros<1, COLS>();
    for (Index j = 0; j < tiles<COLS>(losses.cols); ++j) {
        sums += load<1, COLS>(losses, 0, j);
        auto target = load<1, COLS>(targets, 0, j, ignore_index);
        auto weight = full<1, COLS>(1.0f);
        if (class_weights)
            weight = gather(class_weights, full<1, 1>(Index(0)), target, 1.0f);
        weights += select(target == ignore_index, 0.0f, weight);
    }
    if (total)
        store(total, 0, 0, row_sum(sums));
    if (count)
        store(count, 0, 0, row_sum(weights));
}
TILE_EXPORT(cross_entropy_totals, 1, 128);

// Each block takes ROWS rows.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_remainder(View remainder, View lse, View logits, Const kinds, float scale,
                                     float cap) {
    Terms terms = {kinds, scale, cap, 0, 0};
    store(remainder, bid(), 0, lse_remainder<ROWS, COLS>(logits, bid(), load<ROWS, 1>(lse, bid(), 0), terms));
}
TILE_EXPORT(cross_entropy_remainder, 8, 128);

// Each block takes one tile.
template <int ROWS, int COLS>
TILE_FN void cross_entropy_backward(View logits, View grad, IndexView targets, View lses, View remainder,
                                    View dlogits, Index ignore_index, View grad_total, View class_weights,
                                    View weight_sum, Const kinds, float scale, float cap, float smoothing,
                                    float z_loss) {
    Terms terms = {kinds, scale, cap, smoothing, z_loss};
    auto [i, j] = place<ROWS, COLS>(logits);
    auto x = load<ROWS, COLS>(logits, i, j);
    // A cap leaves room for few blocks, which compute for long. So each asks for the tile of a later one.
    if (terms.kinds & TGI_CAPPED) {
        constexpr unsigned TILES_AHEAD = (1 << 20) / (ROWS * COLS);
        prefetch<ROWS, COLS>(logits, i + 1 + TILES_AHEAD / unsigned(tiles<COLS>(logits.cols)), j);
    }
    auto target = load<ROWS, 1>(targets, i, 0);
    auto factor = select((target >= 0) & (target < logits.cols), load<ROWS, 1>(grad, i, 0), nan_value);
    if (grad_total)
        factor += element(grad_total, 0, 0);
    auto lse = load<ROWS, 1>(lses, i, 0), rest = load<ROWS, 1>(remainder, i, 0);
    auto weight = target_weights<ROWS>(class_weights, target);
    auto z = shaped_in_row(x, terms); // after all the loads, since it branches
    constexpr float LOG2_E = 1.44269504f;
    auto slope = loss_slopes<COLS>(exp2((z - lse) * LOG2_E - rest * LOG2_E), j, logits.cols, target, weight,
                                   lse, class_weights, weight_sum, terms);
    store(dlogits, i, j, select(target == ignore_index, 0.0f, unshaped_slope(slope, z, terms) * factor));
}
TILE_EXPORT(cross_entropy_backward, 1, 512);
