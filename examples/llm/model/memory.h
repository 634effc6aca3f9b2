/* Lays out and allocates all that a model holds on its device. */
#ifndef LLM_MEMORY_H
#define LLM_MEMORY_H

#include "state.h"

/* It first checks the checkpoint's tensors, if there is one, and that everything fits. */
bool memory_allocate(model *m, const checkpoint *files);
/* The bytes that a step of one sequence reads of the weights, and that one token takes in a layer's cache. */
size_t memory_streamed_bytes(const model *m);
size_t memory_token_bytes(const model *m);

#endif
