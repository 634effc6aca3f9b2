/* How a result is judged and worded, the same in the benchmark and in the tools that read its files. */
#include "harness/results/results.h"

#include <math.h>
#include <stdio.h>

/* With no ceiling to go by: more FLOPs per byte than any device can feed from memory. */
static const double surely_compute_bound = 300;

tgh_standing tgh_stand(double flops, double bytes, double seconds, tgh_ceiling ceiling) {
    bool has_ridge = ceiling.flops > 0 && ceiling.bytes > 0;
    bool is_compute_bound =
        flops > bytes * (has_ridge ? ceiling.flops / ceiling.bytes : surely_compute_bound);
    double rate = (is_compute_bound ? flops : bytes) / seconds;
    double limit = is_compute_bound ? ceiling.flops : ceiling.bytes;
    return (tgh_standing){is_compute_bound, rate, limit > 0 ? rate / limit : 0};
}

tgh_figure tgh_figure_of(double value, const char *unit) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
    enum { NO_PREFIX = 3, LAST_PREFIX = 8 };
    int prefix = NO_PREFIX;
    for (; value >= 999.5 && prefix < LAST_PREFIX; prefix++)
        value /= 1000;
    for (; value > 0 && value < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;
    tgh_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s%s", decimals, fmin(value, 1e9), prefixes[prefix],
             unit);
    return figure;
}

tgh_figure tgh_rate_figure(tgh_standing standing) {
    return tgh_figure_of(standing.rate, standing.is_compute_bound ? "FLOP/s" : "B/s");
}
