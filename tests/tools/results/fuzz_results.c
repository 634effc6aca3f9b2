#include "harness/results/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tgh_results results;
    if (tgh_results_parse("fuzzed.json", (const char *)data, size, &results) != TG_OK) {
        if (!strstr(tg_last_error(), "fuzzed.json: "))
            abort();
        return 0;
    }
    for (const tgh_result *result = results.at; result < results.at + results.count; result++) {
        if (tgh_results_find(&results, result, result->backend) != result || strchr(result->problem, '\n'))
            abort();
        if (result->kind != TGH_RESULT_TIMED)
            continue;
        tgh_standing standing = tgh_stand(result->flops, result->bytes, result->seconds, result->ceiling);
        tgh_trend trend = tgh_results_compare(result, result, 0.03).trend;
        if (!isfinite(standing.rate) || !isfinite(standing.share) || trend == TGH_FASTER ||
            trend == TGH_SLOWER)
            abort();
    }
    tgh_results_free(&results);
    return 0;
}
