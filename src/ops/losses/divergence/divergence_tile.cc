#include "losses/common/mask_tile.h"
#include "losses/divergence/divergences_tile.h"
#include <tilegym/tile/loops/row_parts.h>

// Each block takes ROWS whole rows, in one pass. The padding is a class that neither side gives a chance.
template <int ROWS, int COLS>
TILE_FN void divergence(View x, View target, IndexView mask, View loss, Const log_x, Const log_target,
                        Const kind, float target_share, float model_share) {
    auto counts = counted_rows<ROWS>(mask, bid());
    auto total = zeros<ROWS, 1>();
    Index steps = !mask || any(counts) ? tiles<COLS>(x.cols) : 0;
    for (Index j = 0; j < steps; ++j) {
        auto q = load<ROWS, COLS>(x, bid(), j, log_x ? -inf : 0.0f);
        auto p = load<ROWS, COLS>(target, bid(), j, log_target ? -inf : 0.0f);
        total += part_sum(
            term_of(kind, {target_share, model_share}, chance_of(q, log_x), chance_of(p, log_target), true)
                .value);
    }
    join_sums(total);
    store(loss, bid(), 0, select(counts, total, 0.0f));
}
TILE_EXPORT(divergence, 8, 128);

// Each block takes one tile.
template <int ROWS, int COLS>
TILE_FN void divergence_backward(View x, View target, IndexView mask, View grad, View dx, Const log_x,
                                 Const log_target, Const kind, float target_share, float model_share) {
    auto [i, j] = place<ROWS, COLS>(x);
    auto q = load<ROWS, COLS>(x, i, j), p = load<ROWS, COLS>(target, i, j);
    auto term =
        term_of(kind, {target_share, model_share}, chance_of(q, log_x), chance_of(p, log_target), log_x);
    store(dx, i, j, select(counted_rows<ROWS>(mask, i), term.slope * load<ROWS, 1>(grad, i, 0), 0.0f));
}
TILE_EXPORT(divergence_backward, 8, 128);
