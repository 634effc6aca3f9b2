/* A decoder-only transformer on one device. The caller says which pages of its cache each sequence has. */
#ifndef LLM_MODEL_H
#define LLM_MODEL_H

#include "input.h"

/* With no checkpoint the weights are random. */
model *model_create(const config *c, const checkpoint *files, const model_settings *settings);
/* Compiles what a pass over these pieces needs. */
bool model_prepare(model *m, const piece *pieces, int64_t count);
/* Runs a prepared pass: it adds each piece to its sequence's pages, and chooses the token to follow it. That
 * is negative if none can be drawn. */
bool model_run(model *m, const piece *pieces, int64_t count, int64_t *chosen);
/* The logits behind the last pass's choice for one piece: one for each token of the vocabulary. */
bool model_read_logits(const model *m, int64_t index, float *logits);
void model_destroy(model *m);

#endif
