#include "weights.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 1 << 22 };

typedef struct parameter {
    char name[MAX_NAME_SIZE];
    const tg_tensor *stack;
    int64_t first_row, rows;
} parameter;

/* ---- Which there are ---- */

typedef struct builder {
    weights *w;
    arena *memory;
    tg_dtype dtype;
    char prefix[32];
} builder;

typedef struct part {
    const char *module;
    int64_t rows;
} part;
#define PARTS(...) ((const part[]){__VA_ARGS__, {NULL, 0}})

/* A vector has no columns. */
static void add_stack(builder *b, tg_tensor *stack, const char *kind, int64_t cols, const part *parts) {
    int64_t rows = 0;
    for (; parts->module; rows += parts->rows, parts++) {
        parameter added = {.stack = stack, .first_row = rows, .rows = parts->rows};
        snprintf(added.name, sizeof added.name, "%s%s.%s", b->prefix, parts->module, kind);
        APPEND(b->w->parameters, b->w->parameter_count, added);
    }
    arena_reserve(b->memory, stack, b->dtype, cols ? 2 : 1, (int64_t[]){rows, cols});
}

static void add_linear(builder *b, linear *to, int64_t inputs, bool has_bias, const part *parts) {
    add_stack(b, &to->weight, "weight", inputs, parts);
    if (has_bias)
        add_stack(b, &to->bias, "bias", 0, parts);
}

static void add_layer(builder *b, layer *l, const config *c) {
    int64_t q = c->heads * c->head_size, kv = c->kv_heads * c->head_size;
    add_stack(b, &l->attention_norm, "weight", 0, PARTS({"input_layernorm", c->hidden}));
    add_linear(b, &l->qkv, c->hidden, c->qkv_bias,
               PARTS({"self_attn.q_proj", q}, {"self_attn.k_proj", kv}, {"self_attn.v_proj", kv}));
    add_linear(b, &l->output, q, c->output_bias, PARTS({"self_attn.o_proj", c->hidden}));
    add_stack(b, &l->mlp_norm, "weight", 0, PARTS({"post_attention_layernorm", c->hidden}));
    add_linear(b, &l->gate_up, c->hidden, c->mlp_bias,
               PARTS({"mlp.gate_proj", c->intermediate}, {"mlp.up_proj", c->intermediate}));
    add_linear(b, &l->down, c->intermediate, c->mlp_bias, PARTS({"mlp.down_proj", c->hidden}));
}

static bool are_equal(const stored_tensor *a, const stored_tensor *b) {
    return a && b && a->dtype == b->dtype && a->bytes.size == b->bytes.size &&
           memcmp(a->bytes.at, b->bytes.at, a->bytes.size) == 0;
}

/* As in transformers, a tied model may store either matrix, and is not tied if it stores two that differ. */
static void add_embeddings_and_head(builder *b, const config *c, const checkpoint *files) {
    static const char embeddings[] = "model.embed_tokens.weight", head[] = "lm_head.weight";
    bool ties_stored_head = c->tied_embeddings && files && checkpoint_has(files, head);
    bool has_only_head = ties_stored_head && !checkpoint_has(files, embeddings);
    add_stack(b, &b->w->embeddings, "weight", c->hidden,
              PARTS({has_only_head ? "lm_head" : "model.embed_tokens", c->vocabulary}));
    if (!c->tied_embeddings || (ties_stored_head && !has_only_head &&
                                !are_equal(checkpoint_find(files, embeddings), checkpoint_find(files, head))))
        add_stack(b, &b->w->head, "weight", c->hidden, PARTS({"lm_head", c->vocabulary}));
}

void weights_reserve(weights *w, const config *c, const checkpoint *files, tg_dtype dtype, arena *memory) {
    builder b = {w, memory, dtype, ""};
    add_embeddings_and_head(&b, c, files);
    add_stack(&b, &w->final_norm, "weight", 0, PARTS({"model.norm", c->hidden}));
    w->layers = allocate((size_t)c->layers, sizeof *w->layers);
    for (int i = 0; i < c->layers; i++) {
        snprintf(b.prefix, sizeof b.prefix, "model.layers.%d.", i);
        add_layer(&b, &w->layers[i], c);
    }
}

void weights_free(weights *w) {
    free(w->layers);
    free(w->parameters);
}

/* ---- Checking ---- */

typedef struct shape_text {
    char at[24 * TG_MAX_RANK];
} shape_text;

static shape_text describe(int rank, const int64_t *shape) {
    shape_text text = {""};
    for (int i = 0; i < rank; i++)
        sprintf(text.at + strlen(text.at), "%s%lld", i ? ", " : "", (long long)shape[i]);
    return text;
}

bool weights_check(const weights *w, const checkpoint *files) {
    for (const parameter *p = w->parameters; p < w->parameters + w->parameter_count; p++) {
        const stored_tensor *stored = checkpoint_find(files, p->name);
        if (!stored)
            return false;
        shape_text actual = describe(stored->rank, stored->shape),
                   expected = describe(p->stack->rank, (int64_t[]){p->rows, p->stack->shape[1]});
        if (strcmp(actual.at, expected.at) != 0)
            return fail("tensor %s has shape [%s], but config.json implies [%s]", p->name, actual.at,
                        expected.at);
        if (!stored->dtype)
            return fail("tensor %s has type \"%s\"; expected F32, F16 or BF16", p->name, stored->type_name);
    }
    return true;
}

/* ---- Filling, a piece at a time ---- */

static int64_t element_count(const parameter *p) { return p->rows * p->stack->stride[0]; }

static tg_tensor piece_at(const parameter *p, int64_t first) {
    int64_t left = element_count(p) - first;
    return view_from(p->stack, p->first_row * p->stack->stride[0] + first,
                     SHAPE(left < PIECE ? left : PIECE));
}

static bool load_piece(tg_tensor to, const stored_tensor *stored, int64_t first, void *staging,
                       tg_stream stream) {
    tg_tensor from = tg_view(stored->bytes.at + (size_t)first * tg_dtype_size(stored->dtype), stored->dtype,
                             TG_HOST, 1, to.shape);
    if (from.dtype == to.dtype)
        return TG(tg_copy(&to, &from, stream));
    tg_tensor staged = tg_view(staging, from.dtype, to.device, 1, to.shape);
    return TG(tg_copy(&staged, &from, stream)) &&
           TG(tg_dispatch("copy", &(tg_call){.in = {&staged}, .out = {&to}, .stream = stream}));
}

bool weights_load(const weights *w, const checkpoint *files, tg_stream stream) {
    tg_tensor staging = tg_view(NULL, TG_F32, w->embeddings.device, SHAPE(PIECE));
    bool ok = TG(tg_alloc(&staging));
    for (const parameter *p = w->parameters; p < w->parameters + w->parameter_count; p++)
        for (int64_t first = 0; ok && first < element_count(p); first += PIECE)
            ok = load_piece(piece_at(p, first), checkpoint_find(files, p->name), first, staging.data, stream);
    ok = ok && TG(tg_synchronize(staging.device, stream));
    tg_free(&staging);
    return ok;
}

/* Allocates the tensor, with values within `spread` of `centre`. */
static bool make_noise(tg_tensor *noise, double centre, double spread, tg_stream stream) {
    tg_tensor host = tg_view(NULL, noise->dtype, TG_HOST, 1, noise->shape);
    bool ok = TG(tg_alloc(&host)) && TG(tg_alloc(noise));
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; ok && i < host.shape[0]; i++)
        tg_set(&host, i, centre + spread * (2 * erand48(state) - 1));
    ok = ok && TG(tg_copy(noise, &host, stream));
    tg_free(&host);
    return ok;
}

/* Every piece gets the same noise: drawing billions of numbers would take far longer than the run. */
bool weights_randomize(const weights *w, tg_stream stream) {
    tg_tensor for_matrices = tg_view(NULL, w->embeddings.dtype, w->embeddings.device, SHAPE(PIECE));
    tg_tensor for_norms = tg_view(NULL, for_matrices.dtype, for_matrices.device, 1, w->final_norm.shape);
    bool ok = make_noise(&for_matrices, 0, 0.035, stream) && make_noise(&for_norms, 1, 0.1, stream);
    for (const parameter *p = w->parameters; p < w->parameters + w->parameter_count; p++) {
        for (int64_t first = 0; ok && first < element_count(p); first += PIECE) {
            tg_tensor to = piece_at(p, first),
                      from = view_from(p->stack->rank == 2 ? &for_matrices : &for_norms, 0, 1, to.shape);
            ok = TG(tg_copy(&to, &from, stream));
        }
    }
    ok = ok && TG(tg_synchronize(for_matrices.device, stream));
    tg_free(&for_matrices);
    tg_free(&for_norms);
    return ok;
}
