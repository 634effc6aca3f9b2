/* A decoder-only transformer on one device, with the state of one sequence. */
#ifndef LLM_MODEL_H
#define LLM_MODEL_H

#include "state.h"

/* With no checkpoint the weights are random. It compiles every kernel that the prompt and decoding need. */
model *model_create(const config *c, const checkpoint *files, const model_settings *settings);
/* Adds tokens to the sequence, and chooses the one to follow. */
bool model_feed(model *m, const int64_t *tokens, int64_t count, int64_t *chosen);
/* The logits behind the last choice: one for each token of the vocabulary. */
bool model_read_logits(const model *m, float *logits);
/* The bytes of weights that one decode step reads. */
size_t model_streamed_bytes(const model *m);
void model_destroy(model *m);

#endif
