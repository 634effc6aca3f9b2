/* What a model holds on its device: the weights, the KV cache of one sequence, and room for one pass. */
#ifndef LLM_STATE_H
#define LLM_STATE_H

#include "weights.h"

typedef struct model_settings {
    tg_device device;
    tg_dtype dtype;
    int64_t prompt_length, capacity; /* in tokens; `capacity` is the KV cache's */
    sampling sampling;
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

    bool adjusts; /* the logits go by way of the host, to become `scores`, before a token is chosen */
    tg_tensor scores;
    float *host_scores;
    bool *was_seen; /* for each token of the vocabulary, whether the sequence has it */
} model;

#endif
