/* A decoder-only transformer on one device, with the state of one sequence. */
#ifndef LLM_MODEL_H
#define LLM_MODEL_H

#include "weights.h"

typedef struct model_settings {
    tg_device device;
    tg_dtype dtype;
    int64_t prompt_length, capacity; /* in tokens; `capacity` is the KV cache's */
    double temperature, top_p;
    int64_t seed;
} model_settings;

/* What changes from one pass to the next, so that one copy brings it all: these, then the tokens. */
enum { INPUT_LENGTH, INPUT_RANDOM_OFFSET, INPUT_TOKENS };

typedef struct model {
    config c;
    model_settings settings;
    tg_stream stream;
    arena memory;
    size_t weight_bytes, cache_bytes;
    weights w;

    tg_tensor keys, values; /* [layers, kv_heads, capacity, head_size] */
    tg_tensor cos, sin;     /* [capacity, head_size / 2] */
    int64_t length;         /* tokens in the cache */

    int64_t chunk; /* the most tokens in one pass; the activations have that many rows */
    tg_tensor input, residual, x, qkv, attended, gate_up, gated, logits, chosen;
    int64_t *host_input;
    tg_graph *decode_step;
} model;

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
