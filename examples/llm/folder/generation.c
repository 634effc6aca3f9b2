#include "generation.h"

const generation DEFAULT_GENERATION = {
    .sampling = {.top_k = 50, .top_p = 1, .repetition_penalty = 1}, .max_new_tokens = -1, .max_length = -1};

static bool read_stop_tokens(const cJSON *ids, generation *g) {
    g->stop_count = cJSON_IsArray(ids) ? cJSON_GetArraySize(ids) : ids != NULL;
    if (g->stop_count > MAX_STOP_TOKENS)
        return fail("eos_token_id has more than %d tokens", MAX_STOP_TOKENS);
    for (int i = 0; i < g->stop_count; i++) {
        const cJSON *id = cJSON_IsArray(ids) ? cJSON_GetArrayItem(ids, i) : ids;
        if (!cJSON_IsNumber(id))
            return fail("eos_token_id must be a number, or a list of them");
        /* One that is no token, such as -1, stops nothing. */
        g->stop_tokens[i] = whole_number(id, MAX_VOCABULARY);
    }
    return true;
}

static bool read_sampling(const cJSON *json, sampling *s) {
    bool samples = false;
    if (!read_flag(json, "do_sample", &samples))
        return false;
    if (samples)
        s->temperature = member(json, "temperature") ? cJSON_GetNumberValue(member(json, "temperature")) : 1;
    if (!(s->temperature >= 0))
        return fail("temperature must be a number, 0 or more");
    if (member(json, "top_p"))
        s->top_p = cJSON_GetNumberValue(member(json, "top_p"));
    if (!(s->top_p >= 0 && s->top_p <= 1))
        return fail("top_p must be a number from 0 to 1");
    return read_whole(json, "top_k", 0, INT32_MAX, &s->top_k) &&
           read_positive(json, "repetition_penalty", &s->repetition_penalty);
}

static bool read_limit(const cJSON *json, const char *key, int64_t *value) {
    return !member(json, key) || read_whole(json, key, 1, INT32_MAX, value);
}

bool generation_read(const cJSON *json, generation *g) {
    *g = DEFAULT_GENERATION;
    return read_sampling(json, &g->sampling) && read_limit(json, "max_new_tokens", &g->max_new_tokens) &&
           read_limit(json, "max_length", &g->max_length) &&
           read_stop_tokens(member(json, "eos_token_id"), g);
}
