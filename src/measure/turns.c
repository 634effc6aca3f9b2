#include "measure/turns.h"

#include "base/clock.h"
#include <stdlib.h>
#include <string.h>

tg_status tgi_take_turns(const tgi_turns *turns, tgi_timing *timings) {
    int rounds = 0;
    for (; rounds < turns->fewest_rounds || (rounds < turns->most_rounds && tgi_seconds() < turns->deadline);
         rounds++) {
        for (size_t place = 0; place < turns->contenders; place++) {
            size_t i =
                rounds % 2 ? turns->contenders - 1 - place : place; /* nobody always follows the hottest */
            tg_status status = turns->take(turns->context, i, &timings[i].seconds[rounds]);
            if (status != TG_OK)
                return status;
        }
    }
    for (size_t i = 0; i < turns->contenders; i++) {
        double sorted[TGI_MAX_ROUNDS];
        memcpy(sorted, timings[i].seconds, (size_t)rounds * sizeof *sorted);
        timings[i].median = tgi_median(sorted, (size_t)rounds);
        timings[i].rounds = rounds;
    }
    return TG_OK;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double tgi_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
