// The steps of one chunk of rows: its logits, their losses and slopes, and the products of those slopes.
#include "common/exponentials_tile.h"
#include <tilegym/tile/multiply.h>
using namespace tile;

// Each block makes one M x N tile of c. `earlier` is what the chunks before have added up, and may be c.
template <int M, int N, int K>
TILE_FN void chunk_product(View a, View b, View c, View bias, View earlier, float soft_cap, Const is_capped) {
    multiply<M, N, K>(a, b, c, [=](auto sums, auto at) {
        if (bias)
            sums = sums + load_row(bias, at);
        if (earlier)
            sums = sums + load(earlier, at);
        if (is_capped)
            sums = tanh(sums / soft_cap) * soft_cap;
        return sums;
    });
}
TILE_EXPORT(chunk_product, 128, 128, 4096);

// Each block takes ROWS whole rows. A second pass writes the loss's slopes, perhaps over the logits.
template <int ROWS, int COLS>
TILE_FN void chunk_losses(View logits, IndexView targets, View losses, View slopes, Index ignore_index,
                          float soft_cap, Const is_capped) {
    auto target = load<ROWS, 1>(targets, bid(), 0);
    auto chosen = gather(logits, row_indices<ROWS>(bid()), target, nan_value);
    auto x = sweep<ROWS, COLS>(logits, -inf);
    auto [shift, total] = sum_exponentials<ROWS>(x);
    store(losses, bid(), 0, select(target == ignore_index, 0.0f, (shift - chosen) + log(total)));
    if (!slopes)
        return;
    auto share = select((target >= 0) & (target < logits.cols), 1.0f / total, nan_value);
    for (Index j = 0; j < x.tiles; ++j) {
        auto part = x.at(j);
        auto chance = exp(part - shift) * share;
        auto slope = select(col_indices<COLS>(j) == target, chance - 1.0f, chance);
        if (is_capped)
            slope = slope * (1.0f - (part / soft_cap) * (part / soft_cap));
        store(slopes, bid(), j, select(target == ignore_index, 0.0f, slope));
    }
}
TILE_EXPORT(chunk_losses, 8, 128);
