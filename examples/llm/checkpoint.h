/* A folder's weights: model.safetensors, or the shards that model.safetensors.index.json names. */
#ifndef LLM_CHECKPOINT_H
#define LLM_CHECKPOINT_H

#include "safetensors.h"

typedef struct checkpoint checkpoint;

checkpoint *checkpoint_open(const char *folder);
const stored_tensor *checkpoint_find(const checkpoint *files, const char *name);
void checkpoint_close(checkpoint *files);

#endif
