/* A model's weights, and their way from a checkpoint to the device. */
#ifndef LLM_WEIGHTS_H
#define LLM_WEIGHTS_H

#include "arena.h"
#include "folder/checkpoint.h"
#include "folder/config.h"

typedef struct linear {
    tg_tensor weight; /* [outputs, inputs] */
    tg_tensor bias;   /* has no dtype if there is none */
} linear;

/* Projections of the same input are stacked, so that each group takes one matmul. */
typedef struct layer {
    tg_tensor attention_norm, mlp_norm;
    linear qkv, output, gate_up, down;
} layer;

typedef struct weights {
    tg_tensor embeddings, final_norm;
    tg_tensor head; /* has no dtype if the embeddings serve */
    layer *layers;
    struct parameter *parameters; /* where each of the checkpoint's tensors goes */
    size_t parameter_count;
} weights;

/* `files` may be NULL. */
void weights_reserve(weights *w, const config *c, const checkpoint *files, tg_dtype dtype, arena *memory);
/* Whether every tensor is there, with the right shape. It reads none of them. */
bool weights_check(const weights *w, const checkpoint *files);
bool weights_load(const weights *w, const checkpoint *files, tg_stream stream);
bool weights_randomize(const weights *w, tg_stream stream);
void weights_free(weights *w);

#endif
