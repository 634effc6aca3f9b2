// A merge sort. It orders entries, which are integers that hold a key above an element's place. No two are
// equal, so equal elements never pass each other.
#include "rows/common/groups_tile.h"
#include "rows/top_k/directed_tile.h"
using namespace tile;

constexpr Index LAST_ENTRY = Index(1ull << 63), LAST_PLACE = 0xffffffff;

TILE_FN auto entries_of(const auto &keys, const auto &places) {
    return (cast<Index>(keys) << Index(32)) | cast<Index>(~cast<unsigned>(places));
}

// A key gives its value back, but for the sign of 0 and the bits of NaN.
TILE_FN void store_in_order(const auto &entries, auto x, auto chosen, auto values, auto indices, Index i,
                            Index j, bool descending) {
    using Entries = Shape<decltype(entries + entries)>;
    auto rows = row_indices<Entries::ROWS>(i);
    auto cols = ~entries & LAST_PLACE;
    if (chosen)
        cols = cast<Index>(gather(chosen, rows, cols));
    auto known = directed_values(max(cast<int>(entries >> Index(32)), -NAN_KEY), descending);
    auto is_known = abs(known) > 0.0f;
    if (any(!is_known))
        known = select(is_known, known, gather(x, rows, select(is_known, Index(-1), cols)));
    store(values, i, j, known);
    store(indices, i, j, cols);
}

// Each block takes one run of ROWS rows: of x, or of the chosen elements. It writes `runs` if there are more.
template <int ROWS, int COLS>
TILE_FN void sort_runs(View x, IndexView chosen, IndexView runs, View values, IndexView indices,
                       Const spare_bits, Const descending) {
    auto [i, j] = place_along<COLS>(chosen ? chosen.cols : x.cols);
    float padding = last_value(descending);
    auto part =
        chosen ? gather(x, row_indices<ROWS>(i), cast<Index>(load<ROWS, COLS>(chosen, i, j, -1)), padding)
               : load<ROWS, COLS>(x, i, j, padding);
    auto keys = directed_keys(part, descending);
    auto entries = entries_of(keys, col_indices<COLS>(j));
    TILE_IF (COLS <= 1 << spare_bits) { // the place within the run fits into the key
        auto both = row_sorted(keys + (COLS - 1 - cast<int>(iota_cols<COLS>())));
        entries = entries_of(both & -COLS, cast<Index>(~both & (COLS - 1)) + j * COLS);
    } else {
        entries = row_sorted(entries);
    }
    if (runs)
        store(runs, i, j, entries);
    else
        store_in_order(entries, x, chosen, values, indices, i, j, descending);
}
TILE_EXPORT(sort_runs, 1, 256);

// How many of the first `count` entries of two merged runs come from the left one.
TILE_FN Index share_of_left(auto runs, Index row, Index left, Index right, Index end, Index count) {
    constexpr int PROBES = 32;
    Index low = max(count - (end - right), Index(0)), high = min(count, right - left);
    while (low < high) {
        Index stride = tiles<PROBES>(high - low);
        auto tried = iota_cols<PROBES>() * stride + (low + stride - 1);
        auto is_taken = gather(runs, row, select(tried < high, tried + left, Index(-1)), LAST_ENTRY) >
                        gather(runs, row, (right + count - 1) - tried, LAST_ENTRY);
        low += stride * item(row_sum(cast<int>(is_taken)));
        high = min(high, low + stride - 1);
    }
    return low;
}

// Merges runs of `length` in pairs. Each block writes `steps` tiles of one pair: to `merged`, if a launch
// follows.
template <int COLS>
TILE_FN void merge_runs(IndexView runs, IndexView merged, View x, IndexView chosen, View values,
                        IndexView indices, Index length, Index steps, Const descending) {
    Index cols = merged ? merged.cols : values.cols;
    auto [row, piece] =
        place_along<COLS>(unsigned(tiles<COLS>(cols) + steps - 1) / unsigned(steps) * Index(COLS));
    Index first = piece * steps, left = first * COLS & -(2 * length);
    Index middle = min(left + length, runs.cols), end = min(middle + length, runs.cols);
    Index count = first * COLS - left, from_left = share_of_left(runs, row, left, middle, end, count);
    Index right = middle + count - from_left;
    left += from_left;
    for (Index j = first; j < min(first + steps, tiles<COLS>(cols)); ++j) {
        auto lefts = load_span<1, COLS>(runs, row, left, middle, LAST_ENTRY);
        auto entries = row_merged(lefts, load_span<1, COLS>(runs, row, right, end, LAST_ENTRY));
        int taken = item(row_sum(cast<int>(lefts >= subtile<1, 1>(entries, 0, COLS - 1))));
        left += taken;
        right += COLS - taken;
        if (merged)
            store(merged, row, j, entries);
        else
            store_in_order(entries, x, chosen, values, indices, row, j, descending);
    }
}
TILE_EXPORT(merge_runs, 256);
