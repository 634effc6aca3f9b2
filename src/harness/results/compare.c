/* The interval is Hodges and Lehmann's, from the ratios of all pairs of samples. It assumes no distribution,
 * and one disturbed round does not widen it much. */
#include "harness/results/results.h"
#include "measure/turns.h"

#include <math.h>

enum { MOST_SAMPLES = 48 };
static const double z_95 = 1.96;

static size_t used_count(const tgh_result *result) {
    return result->sample_count < MOST_SAMPLES ? result->sample_count : MOST_SAMPLES;
}

/* Evenly spaced quantiles stand for a longer list. */
static double used_sample(const tgh_result *result, size_t index) {
    return result->samples[(2 * index + 1) * result->sample_count / (2 * used_count(result))];
}

static tgh_trend trend_of(tgh_change change, double threshold) {
    double most = 1 + threshold, least = 1 / most;
    if (change.low >= least && change.high <= most)
        return TGH_SAME;
    if (change.low > 1 && change.ratio > most)
        return TGH_SLOWER;
    return change.high < 1 && change.ratio < least ? TGH_FASTER : TGH_UNDECIDED;
}

tgh_change tgh_results_compare(const tgh_result *before, const tgh_result *after, double threshold) {
    tgh_change change = {TGH_UNDECIDED, after->seconds / before->seconds, 0, INFINITY};
    size_t n = used_count(before), m = used_count(after), pairs = n * m;
    double rank = floor((double)pairs / 2 - z_95 * sqrt((double)(pairs * (n + m + 1)) / 12));
    if (rank < 1)
        return change;

    double ratios[MOST_SAMPLES * MOST_SAMPLES];
    for (size_t pair = 0; pair < pairs; pair++)
        ratios[pair] = used_sample(after, pair / n) / used_sample(before, pair % n);
    tgi_median(ratios, pairs); /* sorts them */
    change.low = ratios[(size_t)rank - 1];
    change.high = ratios[pairs - (size_t)rank];
    if (!before->above_hardware && !after->above_hardware)
        change.trend = trend_of(change, threshold);
    return change;
}
