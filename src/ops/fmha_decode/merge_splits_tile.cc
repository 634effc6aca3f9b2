// Finishes a softmax that was taken in splits. A slice is one query, and has a row for each split; a block
// makes COLS columns of its output.
#include "fmha/attention_tile.h"
using namespace attention;

template <int SPLITS, int COLS>
TILE_FN void merge_splits(View sums, View tops, View totals, View sinks, View o, View lse) {
    float sink = sinks ? element(sinks, 0, 0) : -inf;
    auto top = full<1, 1>(-inf);
    auto total = zeros<1, 1>();
    auto sum = zeros<1, COLS>();
    for (Index i = 0; i < tiles<SPLITS>(tops.rows); ++i) {
        auto split_tops = load<SPLITS, 1>(tops, i, 0, -inf);
        auto split_totals = load<SPLITS, 1>(totals, i, 0);
        auto split_sums = load<SPLITS, COLS>(sums, i, bid());
        auto new_top = max(top, col_max(split_tops));
        auto fade = exp(top - or_zero(new_top));
        auto weights = exp(split_tops - or_zero(new_top));
        top = new_top;
        total = total * fade + col_sum(weights * split_totals);
        sum = sum * fade + col_sum(weights * split_sums);
    }
    auto log_total = conclude(top, total, sum, sink);
    store(o, 0, bid(), sum);
    if (lse && bid() == 0)
        store(lse, 0, 0, log_total);
}
TILE_EXPORT(merge_splits, 16, 128);
