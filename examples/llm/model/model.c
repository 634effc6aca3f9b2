#include "model.h"

#include "forward.h"
#include "scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A longer prompt takes several passes, so that its activations need no more memory. */
enum { MAX_CHUNK = 2048 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static void reserve_memory(model *m, const checkpoint *files) {
    const config *c = &m->c;
    arena *memory = &m->memory;
    tg_dtype dtype = m->settings.dtype;
    int64_t capacity = m->settings.capacity, rows = m->chunk;

    weights_reserve(&m->w, c, files, dtype, memory);
    m->weight_bytes = memory->bytes;
    arena_reserve(memory, &m->keys, dtype, SHAPE(c->layers, c->kv_heads, capacity, c->head_size));
    arena_reserve(memory, &m->values, dtype, m->keys.rank, m->keys.shape);
    m->cache_bytes = memory->bytes - m->weight_bytes;
    arena_reserve(memory, &m->cos, TG_F32, SHAPE(capacity, c->head_size / 2));
    arena_reserve(memory, &m->sin, TG_F32, m->cos.rank, m->cos.shape);

    arena_reserve(memory, &m->input, TG_I64, SHAPE(INPUT_TOKENS + rows));
    arena_reserve(memory, &m->residual, dtype, SHAPE(rows, c->hidden));
    arena_reserve(memory, &m->x, dtype, SHAPE(rows, c->hidden));
    arena_reserve(memory, &m->qkv, dtype, SHAPE(rows, (c->heads + 2 * c->kv_heads) * c->head_size));
    arena_reserve(memory, &m->attended, dtype, SHAPE(rows, c->heads * c->head_size));
    arena_reserve(memory, &m->gate_up, dtype, SHAPE(rows, 2 * c->intermediate));
    arena_reserve(memory, &m->gated, dtype, SHAPE(rows, c->intermediate));
    arena_reserve(memory, &m->logits, TG_F32, SHAPE(1, c->vocabulary));
    arena_reserve(memory, &m->scores, TG_F32, m->logits.rank, m->logits.shape);
    arena_reserve(memory, &m->chosen, TG_I64, SHAPE(1));
}

static bool check_room(const model *m) {
    size_t available;
    if (!TG(tg_device_memory(m->settings.device, &available, NULL)))
        return false;
    return m->memory.bytes <= available ||
           fail("the model is too large for the device: it needs %.2f GB of memory, with %.2f for weights in "
                "%s and %.2f for a KV cache of %lld tokens, but %s has %.2f GB available",
                (double)m->memory.bytes / 1e9, (double)m->weight_bytes / 1e9,
                tg_dtype_name(m->settings.dtype), (double)m->cache_bytes / 1e9,
                (long long)m->settings.capacity, tg_device_name(m->settings.device), (double)available / 1e9);
}

/* In radians per position. */
static double rope_frequency(const config *c, int64_t pair) {
    const rope_scaling *s = &c->scaling;
    double frequency = pow(c->rope_theta, -2.0 * (double)pair / (double)c->head_size);
    if (s->factor == 0)
        return frequency;
    double turns = s->original_context * frequency / (2 * M_PI);
    double kept = fmin(1, fmax(0, (turns - s->low_frequency) / (s->high_frequency - s->low_frequency)));
    return frequency * (kept + (1 - kept) / s->factor);
}

static bool fill_rope_table(const model *m, const tg_tensor *table, float (*wave)(float)) {
    int64_t pairs = table->shape[1];
    float *values = allocate((size_t)tg_element_count(table), sizeof *values);
    for (int64_t pair = 0; pair < pairs; pair++) {
        float frequency = (float)rope_frequency(&m->c, pair); /* the angles were f32 in training too */
        for (int64_t position = 0; position < table->shape[0]; position++)
            values[position * pairs + pair] = wave((float)position * frequency);
    }
    tg_tensor host = tg_view(values, TG_F32, TG_HOST, table->rank, table->shape);
    bool ok = TG(tg_copy(table, &host, m->stream));
    free(values);
    return ok;
}

static bool prepare_passes(model *m) {
    bool ok = TG(tg_graph_create(m->settings.device, &m->decode_step)) && forward(m, PASS_RECORD, 1, 0) &&
              choose(m, m->adjusts ? PASS_PREPARE : PASS_RECORD);
    for (int64_t done = 0, tokens; ok && done < m->settings.prompt_length; done += tokens) {
        tokens = least(m->chunk, m->settings.prompt_length - done);
        ok = forward(m, PASS_PREPARE, tokens, done + tokens);
    }
    return ok;
}

model *model_create(const config *c, const checkpoint *files, const model_settings *settings) {
    model *m = allocate(1, sizeof *m);
    *m = (model){.c = *c,
                 .settings = *settings,
                 .memory.device = settings->device,
                 .chunk = least(settings->prompt_length, MAX_CHUNK),
                 .adjusts = needs_adjusting(&settings->sampling, c->vocabulary),
                 .host_scores = allocate((size_t)c->vocabulary, sizeof(float)),
                 .was_seen = allocate((size_t)c->vocabulary, sizeof(bool))};
    m->host_input = allocate((size_t)(INPUT_TOKENS + m->chunk), sizeof *m->host_input);
    reserve_memory(m, files);
    if (check_room(m) && (!files || weights_check(&m->w, files)) && arena_allocate(&m->memory) &&
        TG(tg_stream_create(settings->device, &m->stream)) && prepare_passes(m) &&
        fill_rope_table(m, &m->cos, cosf) && fill_rope_table(m, &m->sin, sinf) &&
        (files ? weights_load(&m->w, files, m->stream) : weights_randomize(&m->w, m->stream)))
        return m;
    model_destroy(m);
    return NULL;
}

static bool feed_chunk(model *m, const int64_t *tokens, int64_t count) {
    m->length += count;
    m->host_input[INPUT_LENGTH] = m->length;
    m->host_input[INPUT_RANDOM_OFFSET] = m->length * m->c.vocabulary;
    memcpy(m->host_input + INPUT_TOKENS, tokens, (size_t)count * sizeof *tokens);
    tg_tensor host = tg_view(m->host_input, TG_I64, TG_HOST, SHAPE(INPUT_TOKENS + count));
    tg_tensor input = view_from(&m->input, 0, host.rank, host.shape);
    if (!TG(tg_copy(&input, &host, m->stream)))
        return false;
    if (count == 1)
        return TG(tg_graph_run(m->decode_step, m->stream));
    return forward(m, PASS_RUN, count, m->length) && (m->adjusts || choose(m, PASS_RUN));
}

static bool download(const model *m, void *to, const tg_tensor *from) {
    tg_tensor host = tg_view(to, from->dtype, TG_HOST, from->rank, from->shape);
    return TG(tg_copy(&host, from, m->stream));
}

static bool adjust_and_choose(model *m) {
    if (!download(m, m->host_scores, &m->logits))
        return false;
    adjust_scores(&m->settings.sampling, m->was_seen, m->host_scores, m->c.vocabulary);
    tg_tensor host = tg_view(m->host_scores, TG_F32, TG_HOST, m->scores.rank, m->scores.shape);
    return TG(tg_copy(&m->scores, &host, m->stream)) && choose(m, PASS_RUN);
}

bool model_feed(model *m, const int64_t *tokens, int64_t count, int64_t *chosen) {
    for (int64_t i = 0; i < count; i++)
        m->was_seen[tokens[i]] = true;
    for (int64_t done = 0; done < count; done += m->chunk)
        if (!feed_chunk(m, tokens + done, least(m->chunk, count - done)))
            return false;
    return (!m->adjusts || adjust_and_choose(m)) && download(m, chosen, &m->chosen) &&
           (*chosen >= 0 || fail("the model's logits are all NaN or -inf, so no token can be drawn"));
}

bool model_read_logits(const model *m, float *logits) { return download(m, logits, &m->logits); }

size_t model_streamed_bytes(const model *m) {
    return m->weight_bytes - (m->w.head.dtype ? byte_count(&m->w.embeddings) : 0);
}

void model_destroy(model *m) {
    if (!m)
        return;
    tg_graph_destroy(m->decode_step);
    tg_stream_destroy(m->settings.device, m->stream);
    arena_free(&m->memory);
    weights_free(&m->w);
    free(m->host_input);
    free(m->host_scores);
    free(m->was_seen);
    free(m);
}
