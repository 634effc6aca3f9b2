// The steps of one chunk of rows: its logits, their losses and slopes, and the products of those slopes.
#include "rows/cross_entropy/terms_tile.h"
#include <tilegym/tile/multiply.h>

// Each block makes one M x N tile of c. `earlier` is what the chunks before have added up, and may be c.
template <int M, int N, int K>
TILE_FN void chunk_product(View a, View b, View c, View bias, View earlier, float cap, Const shaping,
                           float scale) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) {
        if (bias)
            sums = sums + load_row(bias, at);
        if (earlier)
            sums = sums + load(earlier, at);
        return shaped(sums, Terms{shaping, scale, cap, 0, 0});
    });
}
TILE_EXPORT(chunk_product, 128, 128, 4096);

// Each block takes ROWS whole rows, which are shaped already. A second pass writes the loss's slopes, perhaps
// over the logits.
template <int ROWS, int COLS>
TILE_FN void chunk_losses(View logits, IndexView targets, View losses, View slopes, Index ignore_index,
                          View class_weights, View weight_sum, Const kinds, float scale, float cap,
                          float smoothing, float z_loss) {
    Terms terms = {kinds, scale, cap, smoothing, z_loss};
    auto target = load<ROWS, 1>(targets, bid(), 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), target, nan_value);
    auto weight = target_weights<ROWS>(class_weights, target);
    auto x = sweep<ROWS, COLS>(logits, -inf);
    auto rows = row_losses<ROWS, COLS>(x, chosen, weight, class_weights, weight_sum, Terms{}, terms);
    store(losses, bid(), 0, select(target == ignore_index, 0.0f, rows.loss));
    if (!slopes)
        return;
    auto share = select((target >= 0) & (target < logits.cols), 1.0f / rows.total, nan_value);
    auto lse = rows.shift + log(rows.total);
    for (Index j = 0; j < x.tiles; ++j) {
        auto z = x.at(j);
        auto slope = loss_slopes<COLS>(exp(z - rows.shift) * share, j, logits.cols, target, weight, lse,
                                       class_weights, weight_sum, terms);
        store(slopes, bid(), j, select(target == ignore_index, 0.0f, unshaped_slope(slope, z, terms)));
    }
}
TILE_EXPORT(chunk_losses, 8, 128);
