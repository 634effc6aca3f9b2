// Short rows take one launch. In long ones, the groups that can win are listed first, and only they
// are read again.
#include "rows/common/groups_tile.h"
#include "rows/sample/race_tile.h"

constexpr int MINUS_INF_KEY = -0x7f800000;

// The settings of block i's rows.
#define READ_SETTINGS(ROWS, i)                                                                               \
    auto temperature = setting<ROWS>(temperatures, i, every_temperature);                                    \
    auto top_p = setting<ROWS>(top_ps, i, every_top_p), min_p = setting<ROWS>(min_ps, i, every_min_p);       \
    auto penalty = setting<ROWS>(penalties, i, every_penalty);                                               \
    auto top_k = whole_setting<ROWS>(top_ks, i, every_top_k);                                                \
    auto is_valid = are_valid(temperature, top_p, top_k, min_p, penalty)

// A key that each row's k greatest logits reach, and no lesser one.
template <int DIGIT_BITS>
TILE_FN auto key_of_top(Index steps, auto logits_at, const auto &k, const auto &is_open, int spare_bits) {
    auto keys_at = [=](Index j) { return order_keys(max(logits_at(j), -inf)); };
    return cut_of_top<DIGIT_BITS>(steps, keys_at, k, is_open, spare_bits).level;
}

// Each block takes ROWS whole rows.
template <int ROWS, int COLS, int DIGIT_BITS>
TILE_FN void sample(View in, IndexView seen, View temperatures, View top_ps, IndexView top_ks, View min_ps,
                    View penalties, float every_temperature, float every_top_p, Index every_top_k,
                    float every_min_p, float every_penalty, IndexView offset, IndexView row_offsets,
                    Index seed, IndexView out, Const spare_bits) {
    READ_SETTINGS(ROWS, bid());
    Index steps = tiles<COLS>(in.cols);
    auto logits_at = [=](Index j) {
        auto x = load<ROWS, COLS>(in, bid(), j, -inf);
        return seen ? penalised(x, load<ROWS, COLS>(seen, bid(), j), penalty) : x;
    };
    auto top_key = full<ROWS, 1>(MINUS_INF_KEY);
    for (Index j = 0; j < steps; ++j)
        top_key = max(top_key, greatest_key(logits_at(j), temperature));
    auto has_top_k = is_valid & (temperature > 0.0f) & (top_k < in.cols);
    auto least_key =
        max(key_of_top<DIGIT_BITS>(steps, logits_at, top_k, has_top_k, spare_bits), MINUS_INF_KEY);

    auto bits_of = bits_of_rows<ROWS>(in, offset, row_offsets, seed, false);
    auto bits_at = [=](Index j) { return bits_of(col_indices<COLS>(j)); };
    store(
        out, bid(), 0,
        race<ROWS, COLS>(steps, logits_at, bits_at, top_key, least_key, temperature, top_p, min_p, is_valid));
}
TILE_EXPORT(sample, 1, 512, 8);

// Each block takes GROUPS groups of one row, and writes the key of each one's greatest logit.
template <int GROUPS, int SIZE>
TILE_FN void greatest_logits(View in, IndexView seen, View temperatures, View penalties,
                             float every_temperature, float every_penalty, IndexView maxima) {
    auto [row, j] = place_along<GROUPS>(maxima.cols);
    auto cols = cols_of_groups<GROUPS, SIZE>(j);
    auto x = gather_runs<SIZE>(in, row, cols, -inf);
    if (seen)
        x = penalised(x, gather_runs<SIZE>(seen, row, cols), setting<1>(penalties, row, every_penalty));
    scatter(maxima, row, row_indices<GROUPS>(j),
            greatest_key(x, setting<1>(temperatures, row, every_temperature)));
}
TILE_EXPORT(greatest_logits, 32, 32);

// The columns of a row's summary. No logit below the floor counts. The groups whose maxima are above it come
// first in the list, and then those whose maxima are at it.
enum { TOP_KEY, FLOOR_KEY, GROUPS_ABOVE, GROUPS_LISTED };

// Each block takes one row.
template <int COLS, int DIGIT_BITS>
TILE_FN void list_contenders(IndexView maxima, IndexView groups, View temperatures, View top_ps,
                             IndexView top_ks, View min_ps, View penalties, float every_temperature,
                             float every_top_p, Index every_top_k, float every_min_p, float every_penalty,
                             IndexView summary, Const spare_bits) {
    Index row = bid(), steps = tiles<COLS>(maxima.cols);
    READ_SETTINGS(1, row);
    auto keys_at = [=](Index j) { return cast<int>(load<1, COLS>(maxima, row, j, LAST_KEY)); };
    auto greatest = full<1, COLS>(LAST_KEY);
    for (Index j = 0; j < steps; ++j)
        greatest = max(greatest, keys_at(j));
    auto top_key = row_max(greatest);

    // What min_p cuts still counts towards top_p's whole. The margin is far more than the scores' rounding.
    auto least_score = select(top_p < 1.0f, NEGLIGIBLE, max(log(min_p), NEGLIGIBLE)) - 0x1p-10f;
    auto floor_key =
        select(is_valid, order_keys(values_of_keys(top_key) + temperature * least_score), top_key);
    auto has_top_k = (floor_key < top_key) & (top_k < maxima.cols);
    floor_key = max(floor_key, cut_of_top<DIGIT_BITS>(steps, keys_at, top_k, has_top_k, spare_bits).level);

    auto counts = full<1, COLS>(0u);
    for (Index j = 0; j < steps; ++j)
        counts += cast<unsigned>(keys_at(j) > floor_key);
    auto above = full<1, 1>(Index(0)), listed = cast<Index>(row_sum(counts));
    for (Index j = 0; j < steps; ++j) {
        auto keys = keys_at(j);
        auto own = paired(keys > floor_key, keys == floor_key), before = row_cumsum(own) - own;
        auto slots = select(keys == floor_key, listed, above) +
                     cast<Index>(select(keys == floor_key, second_count(before), first_count(before)));
        scatter(groups, row, select(keys >= floor_key, slots, Index(-1)), col_indices<COLS>(j));
        auto all = row_sum(own);
        above += cast<Index>(first_count(all));
        listed += cast<Index>(second_count(all));
    }
    store(summary, row, TOP_KEY, top_key);
    store(summary, row, FLOOR_KEY, floor_key);
    store(summary, row, GROUPS_ABOVE, above);
    store(summary, row, GROUPS_LISTED, select(temperature == 0.0f, Index(1), listed));
}
TILE_EXPORT(list_contenders, 512, 8);

// Each block takes the listed groups of one row, if there are from `fewest` to `most`. However many logits
// are equal, top_k looks through no more than k + 1 groups.
template <int COLS, int DIGIT_BITS>
TILE_FN void sample_contenders(View in, IndexView seen, View temperatures, View top_ps, IndexView top_ks,
                               View min_ps, View penalties, float every_temperature, float every_top_p,
                               Index every_top_k, float every_min_p, float every_penalty, IndexView offset,
                               IndexView row_offsets, Index seed, IndexView out, Const spare_bits,
                               IndexView groups, IndexView summary, Index group_bits, Index fewest,
                               Index most, Const starts_are_even) {
    Index row = bid(), above = element(summary, row, GROUPS_ABOVE),
          listed = element(summary, row, GROUPS_LISTED);
    if (listed < fewest || listed > most)
        return;
    READ_SETTINGS(1, row);
    auto top_key = cast<int>(load<1, 1>(summary, row, TOP_KEY));
    auto floor_key = cast<int>(load<1, 1>(summary, row, FLOOR_KEY));
    auto cols_at = [=](Index j) { return listed_cols<COLS>(groups, row, listed, group_bits, j); };
    auto logits_at = [=](Index j) {
        auto cols = cols_at(j);
        auto x = gather_runs<LEAST_GROUP>(in, row, cols, -inf);
        return seen ? penalised(x, gather_runs<LEAST_GROUP>(seen, row, cols), penalty) : x;
    };

    // One group at the floor stands for them all.
    auto has_top_k = is_valid & (top_k <= min(in.cols - 1, above << group_bits));
    Index counted = tiles<COLS>(min(above + 1, listed) << group_bits);
    auto least_key = max(floor_key, key_of_top<DIGIT_BITS>(counted, logits_at, top_k, has_top_k, spare_bits));

    auto bits_of = bits_of_rows<1>(in, offset, row_offsets, seed, starts_are_even);
    auto bits_at = [=](Index j) { return bits_of(cols_at(j)); };
    Index steps = tiles<COLS>((any(least_key > floor_key) ? above : listed) << group_bits);
    auto place =
        race<1, COLS>(steps, logits_at, bits_at, top_key, least_key, temperature, top_p, min_p, is_valid);
    auto slot = place >> group_bits;
    store(out, row, 0, ((cast<Index>(gather(groups, row, slot, -1)) - slot) << group_bits) + place);
}
TILE_EXPORT(sample_contenders, 512, 8);
