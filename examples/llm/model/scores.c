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
    float *kept = allocate(2 * k, sizeof *kept), bound = -INFINITY;
    size_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] > bound)
            kept[size++] = values[i];
        if (size == 2 * k || (i == count - 1 && size >= k)) {
            qsort(kept, size, sizeof *kept, descending);
            size = k;
            bound = kept[k - 1];
        }
    }
    free(kept);
    return bound;
}

static void penalise(float penalty, const int64_t *tokens, int64_t count, float *scores, int64_t vocabulary) {
    bool *was_seen = allocate((size_t)vocabulary, sizeof *was_seen);
    for (const int64_t *token = tokens; token < tokens + count; token++) {
        if (!was_seen[*token])
            scores[*token] = scores[*token] < 0 ? scores[*token] * penalty : scores[*token] / penalty;
        was_seen[*token] = true;
    }
    free(was_seen);
}

void adjust_scores(const sampling *s, const int64_t *tokens, int64_t count, float *scores,
                   int64_t vocabulary) {
    if (s->repetition_penalty != 1)
        penalise((float)s->repetition_penalty, tokens, count, scores, vocabulary);
    if (!cuts(s, vocabulary))
        return;
    float bound = kth_greatest(scores, vocabulary, (size_t)s->top_k);
    for (int64_t i = 0; i < vocabulary; i++)
        scores[i] = scores[i] < bound ? -INFINITY : scores[i];
}
