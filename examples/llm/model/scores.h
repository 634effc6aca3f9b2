/* The steps of choosing a token that no op offers, so that they are done on the host. */
#ifndef LLM_SCORES_H
#define LLM_SCORES_H

#include "folder/generation.h"

/* Whether adjust_scores would change what is chosen. */
bool needs_adjusting(const sampling *s, int64_t vocabulary);
/* Makes logits into scores: the repetition penalty for the sequence's tokens, then the cut to top_k. */
void adjust_scores(const sampling *s, const int64_t *tokens, int64_t count, float *scores,
                   int64_t vocabulary);

#endif
