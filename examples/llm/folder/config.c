#include "config.h"

#include "common/files.h"
#include "common/keys.h"

#include <string.h>

/* Far beyond any real model, and small enough that no product of sizes overflows. */
enum {
    MAX_WIDTH = 1 << 20,
    MAX_LAYERS = 1 << 10,
    MAX_HEADS = 1 << 12,
    MAX_HEAD_SIZE = 256,
    MAX_CONTEXT = 1 << 27
};

/* For check_keys: keys that are read, then features that must be off, then keys that change nothing. The last
 * include what exporters and trainers are known to leave behind. */
#define MODEL_KEYS                                                                                           \
    "model_type vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads "             \
    "num_key_value_heads head_dim max_position_embeddings original_max_position_embeddings rms_norm_eps "    \
    "rope_theta rope_scaling rope_parameters tie_word_embeddings attention_bias mlp_bias layer_types "       \
    "hidden_act=\"silu\" is_causal=true use_sliding_window=false partial_rotary_factor=1 use_mrope=false "   \
    "rope_interleaved=false is_encoder_decoder=false add_cross_attention=false pruned_heads={} "             \
    "*attn_implementation=\"eager\" *attn_implementation=\"sdpa\" "                                          \
    "*attn_implementation=\"flash_attention_2\" "                                                            \
    "architectures dtype torch_dtype initializer_range attention_dropout pretraining_tp max_window_layers "  \
    "id2label label2id num_labels problem_type return_dict chunk_size_feed_forward is_decoder sep_token_id " \
    "tie_encoder_decoder torchscript use_bfloat16 tf_legacy_loss gradient_checkpointing _name_or_path "      \
    "_attn_implementation_autoset is_llama_config transformers.js_config unsloth_* " GENERATION_KEYS

static const char ROPE_KEYS[] = "rope_type type rope_theta factor low_freq_factor high_freq_factor "
                                "original_max_position_embeddings partial_rotary_factor=1";

static bool read_count(const cJSON *json, const char *key, int64_t most, int64_t *value) {
    return read_whole(json, key, 1, most, value);
}

static bool check_attention(const cJSON *json) {
    const cJSON *types = member(json, "layer_types"), *type;
    cJSON_ArrayForEach(type, types) {
        if (!cJSON_IsString(type) || strcmp(type->valuestring, "full_attention") != 0)
            return fail("layer_types is supported only with full_attention in every layer");
    }
    /* transformers takes null for false here. */
    return !has_key(json, "is_causal") || member(json, "is_causal") || fail("is_causal must be true");
}

static bool read_architecture(const cJSON *json, config *c) {
    c->is_qwen = member_is(json, "model_type", "qwen2");
    if (!c->is_qwen && !member_is(json, "model_type", "llama"))
        return fail("the architecture \"%s\" is not supported; model_type must be llama or qwen2",
                    string_member(json, "model_type"));
    if (member(json, "quantization_config"))
        return fail("it has a quantization_config, and quantized weights are not supported");
    /* Only Qwen2 turns its window off with use_sliding_window. */
    if (!check_keys(json, c->is_qwen ? MODEL_KEYS " sliding_window" : MODEL_KEYS) || !check_attention(json))
        return false;
    bool has_flags = c->is_qwen || (read_flag(json, "attention_bias", &c->output_bias) &&
                                    read_flag(json, "mlp_bias", &c->mlp_bias));
    c->qkv_bias = c->is_qwen || c->output_bias;
    c->context = c->is_qwen ? 32768 : 2048;
    return has_flags && read_flag(json, "tie_word_embeddings", &c->tied_embeddings);
}

static bool read_sizes(const cJSON *json, config *c) {
    if (!read_count(json, "vocab_size", MAX_VOCABULARY, &c->vocabulary) ||
        !read_count(json, "hidden_size", MAX_WIDTH, &c->hidden) ||
        !read_count(json, "intermediate_size", MAX_WIDTH, &c->intermediate) ||
        !read_count(json, "num_hidden_layers", MAX_LAYERS, &c->layers) ||
        !read_count(json, "num_attention_heads", MAX_HEADS, &c->heads) ||
        !read_count(json, "max_position_embeddings", MAX_CONTEXT, &c->context))
        return false;
    c->kv_heads = c->is_qwen && !has_key(json, "num_key_value_heads") ? 32 : c->heads;
    c->head_size = c->hidden / c->heads;
    if (!read_count(json, "num_key_value_heads", MAX_HEADS, &c->kv_heads) ||
        !read_count(json, "head_dim", MAX_HEAD_SIZE, &c->head_size))
        return false;
    if (c->heads % c->kv_heads != 0)
        return fail("num_attention_heads, %lld, is no multiple of num_key_value_heads, %lld",
                    (long long)c->heads, (long long)c->kv_heads);
    return c->head_size % 2 == 0 || fail("head_dim must be even, not %lld", (long long)c->head_size);
}

static bool read_rope(const cJSON *json, config *c) {
    /* Version 5 of transformers moved both rope_theta and rope_scaling into rope_parameters. */
    const cJSON *older = member(json, "rope_scaling");
    const char *key = older && (older->child || !cJSON_IsObject(older)) ? "rope_scaling" : "rope_parameters";
    const cJSON *rope = member(json, key);
    const char *type = string_member(rope, member(rope, "rope_type") ? "rope_type" : "type");
    if (rope && (!cJSON_IsObject(rope) || (!*type && member(rope, "factor"))))
        return fail("%s must be an object with a rope_type", key);
    if (!read_positive(json, "rope_theta", &c->rope_theta) ||
        !read_positive(rope, "rope_theta", &c->rope_theta))
        return false;
    bool scales = strcmp(type, "llama3") == 0;
    if (!scales && *type && strcmp(type, "default") != 0)
        return fail("%s: the rope_type \"%s\" is not supported; only llama3 is", key, type);
    if (!check_keys(rope, ROPE_KEYS))
        return fail_in(key);
    if (!scales)
        return true;
    rope_scaling *s = &c->scaling;
    s->original_context = (double)c->context;
    return read_positive(rope, "factor", &s->factor) &&
           read_positive(rope, "low_freq_factor", &s->low_frequency) &&
           read_positive(rope, "high_freq_factor", &s->high_frequency) &&
           read_positive(rope, "original_max_position_embeddings", &s->original_context) &&
           read_positive(json, "original_max_position_embeddings", &s->original_context) &&
           (s->low_frequency <= s->high_frequency || fail("low_freq_factor is above high_freq_factor"));
}

static bool read_model(const cJSON *json, config *c) {
    return read_architecture(json, c) && read_sizes(json, c) && read_rope(json, c) &&
           read_positive(json, "rms_norm_eps", &c->norm_eps) && generation_read(json, &c->generation);
}

/* This file replaces all that config.json says of generation, even where it is silent. */
static bool read_generation(const cJSON *json, config *c) {
    return check_keys(json, GENERATION_KEYS) && generation_read(json, &c->generation);
}

static bool read_file(const char *folder, const char *name, bool (*read)(const cJSON *, config *),
                      config *c) {
    cJSON *json = read_json(folder, name, SMALL_JSON);
    bool ok = json && (read(json, c) || fail_in(name));
    cJSON_Delete(json);
    return ok;
}

bool config_read(const char *folder, config *c) {
    static const char second[] = "generation_config.json";
    *c = (config){.norm_eps = 1e-6, .rope_theta = 10000};
    return read_file(folder, "config.json", read_model, c) &&
           (!file_exists(folder, second) || read_file(folder, second, read_generation, c));
}

bool config_synthetic(const char *name, config *c) {
    bool small = strcmp(name, "llama-1b") == 0;
    if (!small && strcmp(name, "llama-8b") != 0)
        return fail("there is no synthetic model \"%s\"; expected llama-1b or llama-8b", name);
    *c = (config){.vocabulary = 128256,
                  .hidden = small ? 2048 : 4096,
                  .intermediate = small ? 8192 : 14336,
                  .layers = small ? 16 : 32,
                  .heads = 32,
                  .kv_heads = 8,
                  .head_size = small ? 64 : 128,
                  .context = 131072,
                  .norm_eps = 1e-5,
                  .rope_theta = 500000,
                  .scaling = {small ? 32 : 8, 1, 4, 8192},
                  .tied_embeddings = small,
                  .generation = DEFAULT_GENERATION};
    return true;
}
