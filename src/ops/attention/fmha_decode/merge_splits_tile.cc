// Finishes a softmax that was taken in splits. A slice is one query, and a block makes ROWS elements of its
// output. The splits are the columns, since a GPU reduces a row without a barrier, and latency is all here.
#include "attention/fmha/steps_tile.h"
using namespace attention;

template <int ROWS, int SPLITS>
TILE_FN void merge_splits(View sums, View tops, View totals, View sinks, View o, View lse) {
    float sink = sinks ? element(sinks, 0, 0) : -inf;
    auto top = full<1, 1>(-inf);
    auto total = zeros<1, 1>();
    auto sum = zeros<ROWS, 1>();
    for (Index j = 0; j < tiles<SPLITS>(tops.cols); ++j) {
        auto split_tops = load<1, SPLITS>(tops, 0, j, -inf);
        auto split_totals = load<1, SPLITS>(totals, 0, j);
        auto split_sums = load<ROWS, SPLITS>(sums, bid(), j);
        auto new_top = max(top, row_max(split_tops));
        auto fade = exp(top - or_zero(new_top));
        auto weights = exp(split_tops - or_zero(new_top));
        top = new_top;
        total = total * fade + row_sum(weights * split_totals);
        sum = sum * fade + row_sum(weights * split_sums);
    }
    auto log_total = softmax_end(top, total, sum, sink);
    store(o, bid(), 0, sum);
    if (lse && bid() == 0)
        store(lse, 0, 0, log_total);
}
TILE_EXPORT(merge_splits, 128, 8);
