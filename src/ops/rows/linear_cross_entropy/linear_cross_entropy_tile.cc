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

// Each block takes ROWS whole rows, which are shaped already. For the slopes, it keeps the shift and the
// total of their exponentials.
template <int ROWS, int COLS>
TILE_FN void chunk_losses(View logits, IndexView targets, View losses, View shifts, View totals,
                          Index ignore_index, View class_weights, View weight_sum, Const kinds, float scale,
                          float cap, float smoothing, float z_loss) {
    Terms terms = {kinds, scale, cap, smoothing, z_loss};
    auto target = load<ROWS, 1>(targets, bid(), 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), target, nan_value);
    auto rows = row_losses<ROWS, COLS>(sweep<ROWS, COLS>(logits, -inf), chosen,
                                       target_weights<ROWS>(class_weights, target), class_weights, weight_sum,
                                       Terms{}, terms);
    store(losses, bid(), 0, select(target == ignore_index, 0.0f, rows.loss));
    if (shifts) {
        store(shifts, bid(), 0, rows.shift);
        store(totals, bid(), 0, rows.total);
    }
}
TILE_EXPORT(chunk_losses, 8, 128);

// Each block writes the loss's slopes over one tile of the logits.
template <int ROWS, int COLS>
TILE_FN void chunk_slopes(View logits, IndexView targets, View shifts, View totals, Index ignore_index,
                          View class_weights, View weight_sum, Const kinds, float scale, float cap,
                          float smoothing, float z_loss) {
    Terms terms = {kinds, scale, cap, smoothing, z_loss};
    auto [i, j] = place<ROWS, COLS>(logits);
    auto z = load<ROWS, COLS>(logits, i, j);
    auto target = load<ROWS, 1>(targets, i, 0);
    auto shift = load<ROWS, 1>(shifts, i, 0), total = load<ROWS, 1>(totals, i, 0);
    auto share = select((target >= 0) & (target < logits.cols), 1.0f / total, nan_value);
    auto slope = loss_slopes<COLS>(exp(z - shift) * share, j, logits.cols, target,
                                   target_weights<ROWS>(class_weights, target), shift + log(total),
                                   class_weights, weight_sum, terms);
    store(logits, i, j, select(target == ignore_index, 0.0f, unshaped_slope(slope, z, terms)));
}
TILE_EXPORT(chunk_slopes, 1, 512);
