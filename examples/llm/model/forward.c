#include "forward.h"

#include "common/progress.h"
#include "views.h"

static void call(pass *p, const char *op, tg_call arguments) {
    if (p->status != TG_OK)
        return;
    const tg_plan *plan;
    arguments.stream = p->m->stream;
    if (p->mode != PASS_RUN)
        progress_show("compiling kernels: call %d", ++p->calls);
    if (p->mode == PASS_RUN)
        p->status = tg_dispatch(op, &arguments);
    else if (p->mode == PASS_RECORD)
        p->status = tg_graph_add(p->graph, op, &arguments);
    else
        p->status = tg_plan_lookup(op, &arguments, &plan);
}

static tg_tensor per_token(const pass *p, const tg_tensor *whole) {
    return first_rows(whole, p->size.tokens);
}

static void gather(pass *p, tg_tensor table, tg_tensor rows, tg_tensor y) {
    call(p, "embedding", (tg_call){.in = {&table, &rows}, .out = {&y}});
}

static void project_by_int4(pass *p, tg_tensor x, const linear *by, const tg_tensor *bias, tg_tensor y) {
    if (by->order.dtype) {
        tg_tensor reordered = view_from(&p->m->reordered, 0, 2, x.shape);
        gather(p, transposed(x), by->order, transposed(reordered));
        x = reordered;
    }
    call(p, "int4_matmul",
         (tg_call){.in = {&x, &by->weight, &by->scales, &by->zero_points},
                   .out = {&y},
                   .attrs = {tg_int("group", by->group), tg_bool("interleaved", by->is_interleaved)}});
    if (bias)
        call(p, "add", (tg_call){.in = {&y, bias}, .out = {&y}});
}

static void project_by_fp8(pass *p, tg_tensor x, const linear *by, const tg_tensor *bias, tg_tensor y) {
    tg_tensor a = view_from(&p->m->fp8_input, 0, 2, x.shape);
    tg_tensor scales = view_from(&p->m->fp8_scales, 0, SHAPE(x.shape[0], by->scales.shape[1]));
    call(p, "quantise", (tg_call){.in = {&x}, .out = {&a, &scales}});
    call(p, "block_scaled_matmul",
         (tg_call){.in = {&a, &scales, &by->weight, &by->scales, bias}, .out = {&y}});
}

static void project(pass *p, tg_tensor x, const linear *by, tg_tensor y) {
    const tg_tensor *bias = by->bias.dtype ? &by->bias : NULL;
    if (by->weight.dtype == TG_U4X2)
        project_by_int4(p, x, by, bias, y);
    else if (by->weight.dtype == TG_F8E4M3)
        project_by_fp8(p, x, by, bias, y);
    else
        call(p, "matmul",
             (tg_call){.in = {&x, &by->weight, bias}, .out = {&y}, .attrs = {tg_bool("trans_b", true)}});
}

static void normalise(pass *p, tg_tensor x, const tg_tensor *weight, tg_tensor y) {
    call(p, "rms_norm",
         (tg_call){.in = {&x, weight}, .out = {&y}, .attrs = {tg_float("eps", p->m->c.norm_eps)}});
}

/* Adds the update to the residual stream, and leaves the normalised sum in x. */
static void add_and_normalise(pass *p, tg_tensor update, const tg_tensor *weight, tg_tensor x) {
    tg_tensor residual = per_token(p, &p->m->residual);
    call(p, "add_rms_norm",
         (tg_call){.in = {&update, &residual, weight},
                   .out = {&x, &residual},
                   .attrs = {tg_float("eps", p->m->c.norm_eps)}});
}

/* fmha_varlen reads no pages, so each sequence's keys and values are gathered first, old and new alike. */
static void attend_to_prompts(pass *p, int64_t index, tg_tensor q, tg_tensor o, tg_attr window) {
    const model *m = p->m;
    input_layout at = input_lay_out(m, p->size);
    int64_t heads = m->c.kv_heads, size = m->c.head_size, layer_size = m->cache.stride[0];
    tg_tensor history = first_rows(&m->history, p->size.keys);
    gather(p, view_from(&m->cache, index * layer_size, SHAPE(layer_size / size, size)),
           view_from(&m->input, at.cache_rows, SHAPE(p->size.keys, 2 * heads)),
           heads_of(m, history, 0, 2 * heads));
    tg_tensor k = heads_of(m, history, 0, heads), v = heads_of(m, history, heads, heads);
    tg_tensor query_starts = view_from(&m->input, at.query_starts, SHAPE(p->size.sequences + 1));
    tg_tensor key_starts = view_from(&m->input, at.key_starts, SHAPE(p->size.sequences + 1));
    call(p, "fmha_varlen",
         (tg_call){.in = {&q, &k, &v, &query_starts, &key_starts},
                   .out = {&o},
                   .attrs = {tg_bool("causal", true), window}});
}

static void attend(pass *p, int64_t index, tg_tensor qkv, tg_tensor attended) {
    const model *m = p->m;
    const config *c = &m->c;
    tg_tensor q = heads_of(m, qkv, 0, c->heads), k = heads_of(m, qkv, c->heads, c->kv_heads);
    tg_tensor v = heads_of(m, qkv, c->heads + c->kv_heads, c->kv_heads);
    tg_tensor o = heads_of(m, attended, 0, c->heads);
    if (c->normalises_heads) {
        normalise(p, q, &m->w.layers[index].q_norm, q);
        normalise(p, k, &m->w.layers[index].k_norm, k);
    }

    input_layout at = input_lay_out(m, p->size);
    int64_t tokens = p->size.tokens, width = pages_for(&m->settings, m->settings.longest);
    tg_tensor lengths = view_from(&m->input, at.lengths, SHAPE(tokens));
    tg_tensor page_table = view_from(&m->input, at.page_table, SHAPE(tokens, width));
    /* A lone sequence has the cache as one page, and decodes without the wait for a table. */
    const tg_tensor *table = m->settings.places == 1 && tokens == 1 ? NULL : &page_table;
    tg_tensor keys = pages_of(&m->cache, index, 0), values = pages_of(&m->cache, index, 1);
    tg_tensor each_q = as_sequences(q), each_k = as_sequences(k);
    tg_tensor each_v = as_sequences(v), each_o = as_sequences(o);
    call(p, "rope_append",
         (tg_call){.in = {&each_q, &each_k, &each_v, &m->cos, &m->sin, &keys, &values, &lengths, table},
                   .out = {&each_q, &keys, &values}});

    tg_attr window = c->layer[index].window ? tg_int("window", c->layer[index].window) : (tg_attr){0};
    if (p->size.keys > 0)
        attend_to_prompts(p, index, q, o, window);
    else
        call(
            p, "fmha_decode",
            (tg_call){.in = {&each_q, &keys, &values, &lengths, table}, .out = {&each_o}, .attrs = {window}});
}

static void mix_experts(pass *p, tg_tensor x, const layer *l, tg_tensor y) {
    const model *m = p->m;
    const config *c = &m->c;
    tg_tensor logits = per_token(p, &m->expert_logits), shares = per_token(p, &m->expert_weights);
    tg_tensor ids = per_token(p, &m->expert_ids);
    tg_tensor gate_up =
        view_from(&l->gate_up.weight, 0, SHAPE(c->experts, 2 * c->expert_intermediate, c->hidden));
    tg_tensor down = view_from(&l->down.weight, 0, SHAPE(c->experts, c->hidden, c->expert_intermediate));
    project(p, x, &l->router, logits);
    call(p, "moe_router",
         (tg_call){
             .in = {&logits},
             .out = {&shares, &ids},
             .attrs = {tg_int("k", c->experts_per_token), tg_bool("renormalize", c->renormalises_experts)}});
    call(p, "moe", (tg_call){.in = {&x, &gate_up, &down, &shares, &ids}, .out = {&y}});
}

static void run_layer(pass *p, int64_t index, tg_tensor x) {
    const model *m = p->m;
    const layer *l = &m->w.layers[index];
    tg_tensor qkv = per_token(p, &m->qkv), attended = per_token(p, &m->attended);
    tg_tensor update = per_token(p, &m->update);
    tg_tensor gate_up = per_token(p, &m->gate_up), gated = per_token(p, &m->gated);
    project(p, x, &l->qkv, qkv);
    attend(p, index, qkv, attended);
    project(p, attended, &l->output, update);
    add_and_normalise(p, update, &l->mlp_norm, x);
    if (m->c.layer[index].has_experts) {
        mix_experts(p, x, l, update);
    } else {
        project(p, x, &l->gate_up, gate_up);
        call(p, "silu_and_mul", (tg_call){.in = {&gate_up}, .out = {&gated}});
        project(p, gated, &l->down, update);
    }
    add_and_normalise(p, update, index + 1 < m->c.layers ? &l[1].attention_norm : &m->w.final_norm, x);
}

static void choose(pass *p, tg_tensor logits, tg_tensor offset) {
    const model *m = p->m;
    const sampling *s = &m->settings.sampling;
    tg_tensor chosen = first_rows(&m->chosen, p->size.sequences),
              seen = first_rows(&m->seen, p->size.sequences);
    if (s->temperature == 0 && !seen.dtype) {
        call(p, "argmax", (tg_call){.in = {&logits}, .out = {&chosen}});
        return;
    }
    enum { SEEN = 7 };
    tg_attr top_k = s->top_k ? tg_int("top_k", least(s->top_k, m->c.vocabulary)) : (tg_attr){0};
    call(p, "sample",
         (tg_call){.in = {&logits, &offset, [SEEN] = seen.dtype ? &seen : NULL},
                   .out = {&chosen},
                   .attrs = {tg_float("temperature", s->temperature), top_k, tg_float("top_p", s->top_p),
                             tg_float("repetition_penalty", s->repetition_penalty),
                             tg_int("seed", m->settings.seed)}});
}

bool forward(pass *p) {
    const model *m = p->m;
    input_layout at = input_lay_out(m, p->size);
    tg_tensor residual = per_token(p, &m->residual), x = per_token(p, &m->x);
    gather(p, m->w.embeddings, view_from(&m->input, at.ids, SHAPE(p->size.tokens)), residual);
    normalise(p, residual, &m->w.layers[0].attention_norm, x);
    for (int64_t index = 0; index < m->c.layers; index++)
        run_layer(p, index, x);
    if (p->size.keys > 0) {
        tg_tensor last = first_rows(&m->last, p->size.sequences);
        gather(p, x, view_from(&m->input, at.last_rows, SHAPE(p->size.sequences)), last);
        x = last;
    }
    tg_tensor logits = first_rows(&m->logits, p->size.sequences);
    project(p, x, &(linear){.weight = m->w.head.dtype ? m->w.head : m->w.embeddings}, logits);
    choose(p, logits, view_from(&m->input, at.random_offset, 0, NULL));
    return TG(p->status);
}
