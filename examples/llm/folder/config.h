/* What config.json and generation_config.json say. */
#ifndef LLM_CONFIG_H
#define LLM_CONFIG_H

#include "generation.h"
#include "quantisation.h"
#include "rope.h"

enum { MAX_LAYERS = 1 << 10 };

typedef struct config {
    const char *model_type;
    int64_t vocabulary, hidden, intermediate, layers, heads, kv_heads, head_size, context;
    double norm_eps;
    bool tied_embeddings, qkv_bias, output_bias, mlp_bias, normalises_heads;
    int64_t experts, experts_per_token, expert_intermediate;
    bool renormalises_experts;
    struct {
        int64_t window; /* how many keys a token sees; 0 for all */
        bool has_experts;
    } layer[MAX_LAYERS];
    rope rope;
    quantisation quantisation;
    generation generation;
} config;

bool config_read(const char *folder, config *c);
/* The shape of "llama-1b" or "llama-8b". It has no stop token. */
bool config_synthetic(const char *name, config *c);

#endif
