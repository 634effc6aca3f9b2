#include "config.h"

#include "files.h"

#include <math.h>
#include <string.h>

/* Far beyond any real model, and small enough that no product of sizes overflows. */
enum {
    MAX_WIDTH = 1 << 20,
    MAX_LAYERS = 1 << 10,
    MAX_HEADS = 1 << 12,
    MAX_HEAD_SIZE = 256,
    MAX_CONTEXT = 1 << 27
};

/* These two keep *value if the key is absent. If that is 0, the key is required. */
static bool read_count(const cJSON *json, const char *key, int64_t most, int64_t *value) {
    if (member(json, key))
        *value = whole_number(member(json, key), most);
    return (*value > 0 && *value <= most) ||
           fail("%s must be a whole number from 1 to %lld", key, (long long)most);
}

static bool read_positive(const cJSON *json, const char *key, double *value) {
    if (member(json, key))
        *value = cJSON_GetNumberValue(member(json, key));
    return (*value > 0 && isfinite(*value)) || fail("%s must be a positive number", key);
}

/* An absent one is false. */
static bool read_flag(const cJSON *json, const char *key, bool *value) {
    *value = member_is_true(json, key);
    return !member(json, key) || cJSON_IsBool(member(json, key)) || fail("%s must be true or false", key);
}

static bool read_architecture(const cJSON *json, config *c) {
    bool is_qwen = member_is(json, "model_type", "qwen2"), slides = false;
    if (!is_qwen && !member_is(json, "model_type", "llama"))
        return fail("the architecture \"%s\" is not supported; model_type must be llama or qwen2",
                    string_member(json, "model_type"));
    if (member(json, "hidden_act") && !member_is(json, "hidden_act", "silu"))
        return fail("hidden_act \"%s\" is not supported; it must be silu", string_member(json, "hidden_act"));
    if (member(json, "quantization_config"))
        return fail("it has a quantization_config, and quantized weights are not supported");
    bool has_flags = is_qwen ? read_flag(json, "use_sliding_window", &slides)
                             : read_flag(json, "attention_bias", &c->output_bias) &&
                                   read_flag(json, "mlp_bias", &c->mlp_bias);
    c->qkv_bias = is_qwen || c->output_bias;
    c->context = is_qwen ? 32768 : 2048;
    return has_flags && read_flag(json, "tie_word_embeddings", &c->tied_embeddings) &&
           (!slides || fail("use_sliding_window is not supported"));
}

static bool read_sizes(const cJSON *json, config *c) {
    if (!read_count(json, "vocab_size", MAX_VOCABULARY, &c->vocabulary) ||
        !read_count(json, "hidden_size", MAX_WIDTH, &c->hidden) ||
        !read_count(json, "intermediate_size", MAX_WIDTH, &c->intermediate) ||
        !read_count(json, "num_hidden_layers", MAX_LAYERS, &c->layers) ||
        !read_count(json, "num_attention_heads", MAX_HEADS, &c->heads) ||
        !read_count(json, "max_position_embeddings", MAX_CONTEXT, &c->context))
        return false;
    c->kv_heads = c->heads;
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
    const char *key = member(json, "rope_scaling") ? "rope_scaling" : "rope_parameters";
    const cJSON *rope = member(json, key);
    const char *type = string_member(rope, member(rope, "rope_type") ? "rope_type" : "type");
    if (rope && (!cJSON_IsObject(rope) || (!*type && member(rope, "factor"))))
        return fail("%s must be an object with a rope_type", key);
    if (!read_positive(json, "rope_theta", &c->rope_theta) ||
        !read_positive(rope, "rope_theta", &c->rope_theta))
        return false;
    if (!*type || strcmp(type, "default") == 0)
        return true;
    if (strcmp(type, "llama3") != 0)
        return fail("the RoPE scaling \"%s\" is not supported; only llama3 is", type);
    rope_scaling *s = &c->scaling;
    return read_positive(rope, "factor", &s->factor) &&
           read_positive(rope, "low_freq_factor", &s->low_frequency) &&
           read_positive(rope, "high_freq_factor", &s->high_frequency) &&
           read_positive(rope, "original_max_position_embeddings", &s->original_context) &&
           (s->low_frequency <= s->high_frequency || fail("low_freq_factor is above high_freq_factor"));
}

static bool read_stop_tokens(const cJSON *json, config *c) {
    const cJSON *ids = member(json, "eos_token_id");
    if (!ids)
        return true;
    c->stop_count = cJSON_IsArray(ids) ? cJSON_GetArraySize(ids) : 1;
    if (c->stop_count > MAX_STOP_TOKENS)
        return fail("eos_token_id has more than %d tokens", MAX_STOP_TOKENS);
    for (int i = 0; i < c->stop_count; i++) {
        const cJSON *id = cJSON_IsArray(ids) ? cJSON_GetArrayItem(ids, i) : ids;
        if (!cJSON_IsNumber(id))
            return fail("eos_token_id must be a number, or a list of them");
        c->stop_tokens[i] =
            whole_number(id, MAX_VOCABULARY); /* one that is no token, such as -1, stops nothing */
    }
    return true;
}

static bool read_model(const cJSON *json, config *c) {
    return read_architecture(json, c) && read_sizes(json, c) && read_rope(json, c) &&
           read_positive(json, "rms_norm_eps", &c->norm_eps) && read_stop_tokens(json, c);
}

static bool read_generation(const cJSON *json, config *c) {
    bool samples;
    if (!read_flag(json, "do_sample", &samples))
        return false;
    if (samples)
        c->temperature = member(json, "temperature") ? cJSON_GetNumberValue(member(json, "temperature")) : 1;
    if (!(c->temperature >= 0))
        return fail("temperature must be a number, 0 or more");
    if (member(json, "top_p"))
        c->top_p = cJSON_GetNumberValue(member(json, "top_p"));
    if (!(c->top_p >= 0 && c->top_p <= 1))
        return fail("top_p must be a number from 0 to 1");
    return read_stop_tokens(json, c);
}

static bool read_file(const char *folder, const char *name, bool (*read)(const cJSON *, config *),
                      config *c) {
    cJSON *json = read_json(folder, name);
    bool ok = json && (read(json, c) || fail("%s: %s", name, failure()));
    cJSON_Delete(json);
    return ok;
}

bool config_read(const char *folder, config *c) {
    static const char generation[] = "generation_config.json";
    *c = (config){.norm_eps = 1e-6, .rope_theta = 10000, .top_p = 1};
    return read_file(folder, "config.json", read_model, c) &&
           (!file_exists(folder, generation) || read_file(folder, generation, read_generation, c));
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
                  .top_p = 1};
    return true;
}
