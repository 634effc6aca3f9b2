/* The sum, maximum or minimum of each row. The last two pass over NaN. */
#pragma once

#include "backends/cpu/vector/lanes.h"

/* Running totals that do not wait for each other. */
enum { CHAINS = 4 };

INLINE floats fold_lanes(tg_host_fold fold, floats next, floats total) {
    return fold == TG_HOST_SUM   ? next + total
           : fold == TG_HOST_MAX ? greater_of(next, total)
                                 : lesser_of(next, total);
}

INLINE float fold_chains(tg_host_fold fold, const floats chains[CHAINS]) {
    floats all =
        fold_lanes(fold, fold_lanes(fold, chains[0], chains[1]), fold_lanes(fold, chains[2], chains[3]));
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        all = fold_lanes(fold, swap_lanes(all, distance), all);
    return all[0];
}

INLINE bool all_nan(const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            return false;
    return true;
}

INLINE float fold_row(tg_host_fold fold, const float *row, int64_t count) {
    const float start = fold == TG_HOST_SUM ? 0 : fold == TG_HOST_MAX ? -INFINITY : INFINITY;
    floats chains[CHAINS] = {splat(start), splat(start), splat(start), splat(start)};
    int64_t done = 0;
    while (done + (int64_t)CHAINS * LANES <= count) {
        UNROLLED
        for (int chain = 0; chain < CHAINS; chain++, done += LANES)
            chains[chain] = fold_lanes(fold, get(row + done), chains[chain]);
    }
    for (; done + LANES <= count; done += LANES)
        chains[0] = fold_lanes(fold, get(row + done), chains[0]);
    if (done < count) {
        floats rest =
            pick(LANE_NUMBERS < (int32_t)(count - done), get_some(row + done, count - done), splat(start));
        chains[1] = fold_lanes(fold, rest, chains[1]);
    }
    float total = fold_chains(fold, chains);
    return total == start && all_nan(row, count) ? NAN : total;
}

static void fold_rows(tg_host_fold fold, const float *from, int64_t rows, int64_t cols, float *to) {
    for (int64_t row = 0; row < rows; row++, from += cols)
        to[row] = fold == TG_HOST_SUM   ? fold_row(TG_HOST_SUM, from, cols)
                  : fold == TG_HOST_MAX ? fold_row(TG_HOST_MAX, from, cols)
                                        : fold_row(TG_HOST_MIN, from, cols);
}
