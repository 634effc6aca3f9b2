#include "forward.h"

typedef struct pass {
    const model *m;
    pass_mode mode;
    int64_t tokens, length;
    tg_tensor residual, x, qkv, attended, gate_up, gated; /* the model's, cut to `tokens` rows */
    tg_status status;                                     /* after a failure, no more calls are made */
} pass;

static void call(pass *p, const char *op, tg_call arguments) {
    if (p->status != TG_OK)
        return;
    const tg_plan *plan;
    arguments.stream = p->m->stream;
    if (p->mode == PASS_RUN)
        p->status = tg_dispatch(op, &arguments);
    else if (p->mode == PASS_RECORD)
        p->status = tg_graph_add(p->m->decode_step, op, &arguments);
    else
        p->status = tg_plan_lookup(op, &arguments, &plan);
}

static void project(pass *p, const tg_tensor *x, const linear *by, tg_tensor *y) {
    const tg_tensor *bias = by->bias.dtype ? &by->bias : NULL;
    call(p, "matmul",
         (tg_call){.in = {x, &by->weight, bias}, .out = {y}, .attrs = {tg_bool("trans_b", true)}});
}

/* Adds x to the residual stream, and leaves the normalised sum in x. */
static void add_and_normalise(pass *p, const tg_tensor *weight) {
    call(p, "add_rms_norm",
         (tg_call){.in = {&p->x, &p->residual, weight},
                   .out = {&p->x, &p->residual},
                   .attrs = {tg_float("eps", p->m->c.norm_eps)}});
}

/* Some heads of a [tokens, heads * size] matrix, as [1, heads, tokens, size]. */
static tg_tensor heads_of(const tg_tensor *matrix, int64_t first, int64_t count, int64_t size) {
    tg_tensor heads = view_from(matrix, first * size, SHAPE(1, count, matrix->shape[0], size));
    heads.stride[0] = tg_element_count(matrix);
    heads.stride[1] = size;
    heads.stride[2] = matrix->shape[1];
    return heads;
}

static tg_tensor cache_of_layer(const tg_tensor *cache, int64_t index) {
    return view_from(cache, index * cache->stride[0],
                     SHAPE(1, cache->shape[1], cache->shape[2], cache->shape[3]));
}

static void attend(pass *p, int64_t index) {
    const model *m = p->m;
    const config *c = &m->c;
    tg_tensor q = heads_of(&p->qkv, 0, c->heads, c->head_size);
    tg_tensor k = heads_of(&p->qkv, c->heads, c->kv_heads, c->head_size);
    tg_tensor v = heads_of(&p->qkv, c->heads + c->kv_heads, c->kv_heads, c->head_size);
    tg_tensor o = heads_of(&p->attended, 0, c->heads, c->head_size);
    tg_tensor keys = cache_of_layer(&m->keys, index), values = cache_of_layer(&m->values, index);
    tg_tensor length = view_from(&m->input, INPUT_LENGTH, SHAPE(1));

    call(p, "rope_append",
         (tg_call){.in = {&q, &k, &v, &m->cos, &m->sin, &keys, &values, &length},
                   .out = {&q, &keys, &values}});
    if (p->tokens == 1) {
        call(p, "fmha_decode", (tg_call){.in = {&q, &keys, &values, &length}, .out = {&o}});
    } else {
        keys.shape[2] = values.shape[2] = p->length;
        call(p, "fmha",
             (tg_call){.in = {&q, &keys, &values}, .out = {&o}, .attrs = {tg_bool("causal", true)}});
    }
}

static void run_layer(pass *p, int64_t index) {
    const weights *w = &p->m->w;
    const layer *l = &w->layers[index];
    project(p, &p->x, &l->qkv, &p->qkv);
    attend(p, index);
    project(p, &p->attended, &l->output, &p->x);
    add_and_normalise(p, &l->mlp_norm);
    project(p, &p->x, &l->gate_up, &p->gate_up);
    call(p, "silu_and_mul", (tg_call){.in = {&p->gate_up}, .out = {&p->gated}});
    project(p, &p->gated, &l->down, &p->x);
    add_and_normalise(p, index + 1 < p->m->c.layers ? &l[1].attention_norm : &w->final_norm);
}

static tg_tensor first_rows(const tg_tensor *matrix, int64_t rows) {
    return view_from(matrix, 0, SHAPE(rows, matrix->shape[1]));
}

bool forward(const model *m, pass_mode mode, int64_t tokens, int64_t length) {
    pass p = {m,
              mode,
              tokens,
              length,
              .residual = first_rows(&m->residual, tokens),
              .x = first_rows(&m->x, tokens),
              .qkv = first_rows(&m->qkv, tokens),
              .attended = first_rows(&m->attended, tokens),
              .gate_up = first_rows(&m->gate_up, tokens),
              .gated = first_rows(&m->gated, tokens)};
    tg_tensor ids = view_from(&m->input, INPUT_TOKENS, SHAPE(tokens));
    call(&p, "embedding", (tg_call){.in = {&m->w.embeddings, &ids}, .out = {&p.residual}});
    call(&p, "rms_norm",
         (tg_call){.in = {&p.residual, &m->w.layers[0].attention_norm},
                   .out = {&p.x},
                   .attrs = {tg_float("eps", m->c.norm_eps)}});
    for (int64_t index = 0; index < m->c.layers; index++)
        run_layer(&p, index);
    tg_tensor last = view_from(&p.x, (tokens - 1) * m->c.hidden, SHAPE(1, m->c.hidden)), logits = m->logits;
    project(&p, &last, &(linear){.weight = m->w.head.dtype ? m->w.head : m->w.embeddings}, &logits);
    return TG(p.status);
}

bool choose(const model *m, pass_mode mode) {
    pass p = {.m = m, .mode = mode};
    const sampling *s = &m->settings.sampling;
    const tg_tensor *scores = m->adjusts ? &m->scores : &m->logits;
    tg_tensor chosen = m->chosen, offset = view_from(&m->input, INPUT_RANDOM_OFFSET, 0, NULL);
    if (s->temperature == 0)
        call(&p, "argmax", (tg_call){.in = {scores}, .out = {&chosen}});
    else
        call(&p, "sample",
             (tg_call){.in = {scores, &offset},
                       .out = {&chosen},
                       .attrs = {tg_float("temperature", s->temperature), tg_float("top_p", s->top_p),
                                 tg_int("seed", m->settings.seed)}});
    return TG(p.status);
}
