/* A folder's weights: model.safetensors, or the shards that model.safetensors.index.json names. */
#ifndef LLM_CHECKPOINT_H
#define LLM_CHECKPOINT_H

#include "safetensors.h"

enum { MAX_NAME_SIZE = 96 };

typedef struct checkpoint checkpoint;

checkpoint *checkpoint_open(const char *folder);
/* As in transformers, a name may be stored with or without "model." before it. */
bool checkpoint_has(const checkpoint *files, const char *name);
const stored_tensor *checkpoint_find(const checkpoint *files, const char *name);
void checkpoint_close(checkpoint *files);

#endif
