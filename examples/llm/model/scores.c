#include "scores.h"

#include <math.h>
#include <stdlib.h>

static bool cuts(const sampling *s, int64_t vocabulary) {
    return s->temperature > 0 && s->top_k > 0 && s->top_k < vocabulary;
}

bool needs_adjusting(const sampling *s, int64_t vocabulary) {
    return s->repetition_penalty != 1 || cuts(s, vocabulary);
}

static int descending(const void *a, const void *b) {
    float first = *(const float *)a, second = *(const float *)b;
    return (first < second) - (first > second);
}

/* One pass that keeps up to 2k candidates, and drops the lesser half whenever it has that many. */
static float kth_greatest(const float *values, int64_t count, size_t k) {
    float *kept = allocate(2 * k, sizeof *kept), least = -INFINITY;
    size_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] > least)
            kept[size++] = values[i];
        if (size == 2 * k || (i == count - 1 && size >= k)) {
            qsort(kept, size, sizeof *kept, descending);
            size = k;
            least = kept[k - 1];
        }
    }
    free(kept);
    return least;
}

void adjust_scores(const sampling *s, const bool *was_seen, float *scores, int64_t vocabulary) {
    float penalty = (float)s->repetition_penalty;
    for (int64_t i = 0; i < vocabulary; i++)
        if (was_seen[i])
            scores[i] = scores[i] < 0 ? scores[i] * penalty : scores[i] / penalty;
    if (!cuts(s, vocabulary))
        return;
    float least = kth_greatest(scores, vocabulary, (size_t)s->top_k);
    for (int64_t i = 0; i < vocabulary; i++)
        scores[i] = scores[i] < least ? -INFINITY : scores[i];
}
