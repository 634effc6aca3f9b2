/* What config.json and generation_config.json say. */
#ifndef LLM_CONFIG_H
#define LLM_CONFIG_H

#include "generation.h"

/* Llama 3 slows the low frequencies by `factor`, keeps the high ones, and blends those between. */
typedef struct rope_scaling {
    double factor; /* 0 for no scaling */
    double low_frequency, high_frequency, original_context;
} rope_scaling;

typedef struct config {
    int64_t vocabulary, hidden, intermediate, layers, heads, kv_heads, head_size, context;
    double norm_eps, rope_theta;
    rope_scaling scaling;
    bool is_qwen, tied_embeddings, qkv_bias, output_bias, mlp_bias;
    generation generation;
} config;

bool config_read(const char *folder, config *c);
/* The shape of "llama-1b" or "llama-8b". It has no stop token. */
bool config_synthetic(const char *name, config *c);

#endif
