// Finds where a row's first k elements are, without putting them in order.
#include "rows/common/groups_tile.h"
#include "rows/top_k/directed_tile.h"
using namespace tile;

// Each block takes GROUPS groups of one row.
template <int GROUPS, int SIZE> TILE_FN void best_of_groups(View x, View best, Const descending) {
    auto [row, j] = place_along<GROUPS>(best.cols);
    auto part = gather_runs<SIZE>(x, row, cols_of_groups<GROUPS, SIZE>(j), last_value(descending));
    scatter(best, row, row_indices<GROUPS>(j),
            directed_values(row_max(directed_keys(part, descending)), descending));
}
TILE_EXPORT(best_of_groups, 32, 32);

// Each block takes one row, or those groups of it that are listed. It writes the columns from left to right.
template <int COLS, int DIGIT_BITS>
TILE_FN void choose_columns(View x, IndexView groups, IndexView chosen, Index group_bits, Const spare_bits,
                            Const descending) {
    Index row = bid(), k = chosen.cols, steps = tiles<COLS>(groups ? groups.cols << group_bits : x.cols);
    float padding = last_value(descending);
    auto cols_at = [=](Index j) {
        return groups ? listed_cols<COLS>(groups, row, groups.cols, group_bits, j) : col_indices<COLS>(j);
    };
    auto keys_at = [=](Index j) {
        return directed_keys(groups ? gather_runs<LEAST_GROUP>(x, row, cols_at(j), padding)
                                    : load<1, COLS>(x, row, j, padding),
                             descending);
    };
    auto cut = cut_of_top<DIGIT_BITS>(steps, keys_at, full<1, 1>(k), full<1, 1>(true), spare_bits);

    auto ties_left = cut.ties;
    auto written = full<1, 1>(Index(0));
    for (Index j = 0; j < steps; ++j) {
        auto keys = keys_at(j);
        auto own = paired(keys > cut.level, keys == cut.level), before = row_cumsum(own) - own;
        auto is_kept = (keys > cut.level) | ((keys == cut.level) & (second_count(before) < ties_left));
        auto slots = written + cast<Index>(first_count(before) + min(second_count(before), ties_left));
        scatter(chosen, row, select(is_kept, slots, Index(-1)), cols_at(j));
        if (j + 1 < steps) {
            auto all = row_sum(own), ties = min(second_count(all), ties_left);
            written += cast<Index>(first_count(all) + ties);
            ties_left -= ties;
        }
    }
}
TILE_EXPORT(choose_columns, 512, 8);
