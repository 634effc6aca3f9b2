#include "batch.h"

#include "common/progress.h"

#include <stdlib.h>

enum { PAGE_SIZE = 64 };

/* The last new token is never fed back, so it needs no place in the cache. */
static int64_t greatest_length(const sequence *s, const config *c) {
    return s->stop ? 0 : s->prompt_length + least(s->max_tokens - 1, c->context - s->prompt_length);
}

static bool choose_sizes(model_settings *to, sequence_list sequences, const config *c, batch_limits limits) {
    int64_t count = 0, prompt_tokens = 0;
    for (const sequence *s = sequences.at; s < sequences.at + sequences.count; s++) {
        if (s->stop)
            continue;
        count++;
        prompt_tokens += s->prompt_length;
        to->longest = greatest(to->longest, greatest_length(s, c));
        to->pages += divide_up(greatest_length(s, c), PAGE_SIZE);
    }
    if (count == 0)
        return true;
    to->places = least(count, limits.places);
    to->chunk = least(prompt_tokens, limits.prefill_tokens);
    bool has_one_page = to->places == 1 && !tg_is_batch_invariant();
    to->page_size = has_one_page ? divide_up(to->longest, PAGE_SIZE) * PAGE_SIZE : PAGE_SIZE;
    int64_t needed = pages_for(to, to->longest);
    to->pages = least(to->pages, to->places * needed);
    if (limits.cache_tokens > 0)
        to->pages = least(to->pages, limits.cache_tokens / (has_one_page ? to->longest : PAGE_SIZE));
    return to->pages >= needed ||
           fail("--cache-tokens is %lld, but the longest sequence needs %lld for its prompt and its "
                "--max-tokens",
                (long long)limits.cache_tokens, (long long)(has_one_page ? to->longest : needed * PAGE_SIZE));
}

/* A sequence takes at once all the pages that it could fill, so none ever has to be stopped for another. */
static void admit(batch *b) {
    for (; b->waiting < b->end && b->running_count < b->m->settings.places; b->waiting++) {
        sequence *s = b->waiting;
        size_t pages = (size_t)pages_for(&b->m->settings, greatest_length(s, &b->m->c));
        if (pages > b->free_pages.count)
            return;
        while (s->pages.count < pages)
            APPEND(s->pages.at, s->pages.count, b->free_pages.at[--b->free_pages.count]);
        if (!s->stop)
            b->running[b->running_count++] = s;
    }
}

static void retire(batch *b) {
    int64_t kept = 0;
    for (int64_t i = 0; i < b->running_count; i++) {
        sequence *s = b->running[i];
        if (!s->stop)
            b->running[kept++] = s;
        while (s->stop && s->pages.count > 0)
            b->free_pages.at[b->free_pages.count++] = s->pages.at[--s->pages.count];
    }
    b->running_count = kept;
}

bool batch_start(batch *b, sequence_list sequences, const config *c, const checkpoint *files,
                 model_settings settings, batch_limits limits) {
    *b = (batch){.waiting = sequences.at, .end = sequences.at + sequences.count};
    if (!choose_sizes(&settings, sequences, c, limits))
        return false;
    if (settings.places == 0)
        return true;
    double began = now();
    b->m = model_create(c, files, &settings);
    if (!b->m)
        return false;
    b->figures.load_seconds = now() - began;
    for (int64_t page = b->m->settings.pages - 1; page >= 0; page--)
        APPEND(b->free_pages.at, b->free_pages.count, page);
    admit(b);
    return true;
}

typedef struct step {
    sequence *sequences[MAX_PLACES];
    piece pieces[MAX_PLACES];
    int64_t chosen[MAX_PLACES], count, tokens;
} step;

static void add_piece(step *to, sequence *s, int64_t tokens) {
    to->sequences[to->count] = s;
    to->pieces[to->count++] = (piece){s->tokens.at,
                                      s->pages.at,
                                      s->cached,
                                      tokens,
                                      .draws = s->line ? (int64_t)(s->line - 1) * INT32_MAX : 0,
                                      .is_prompt = s->cached < s->prompt_length};
    to->tokens += tokens;
}

static int longer_first(const void *left, const void *right) {
    const sequence *a = *(sequence *const *)left, *b = *(sequence *const *)right;
    return a->cached != b->cached ? (a->cached < b->cached ? 1 : -1) : (a > b) - (a < b);
}

/* Returns whether the step reads prompts. */
static bool plan_step(batch *b, step *next) {
    next->count = next->tokens = 0;
    for (int64_t i = 0; i < b->running_count; i++) {
        sequence *s = b->running[i];
        int64_t tokens = least(s->prompt_length - s->cached, b->m->settings.chunk);
        int64_t room = b->m->settings.chunk - next->tokens;
        if (tokens > room) /* where a prompt is cut shows in its last bits */
            tokens = tg_is_batch_invariant() ? 0 : room;
        if (tokens > 0)
            add_piece(next, s, tokens);
    }
    if (next->count > 0)
        return true;
    /* Attention takes the sequences in order, and ends soonest if the short ones come last. */
    qsort(b->running, (size_t)b->running_count, sizeof(sequence *), longer_first);
    for (int64_t i = 0; i < b->running_count; i++)
        add_piece(next, b->running[i], 1);
    return false;
}

static bool run_step(batch *b, step *next) {
    bool reads_prompts = plan_step(b, next);
    double began = now();
    if (!model_prepare(b->m, next->pieces, next->count))
        return false;
    double prepared = now();
    if (!model_run(b->m, next->pieces, next->count, next->chosen))
        return false;
    figures *f = &b->figures;
    f->load_seconds += prepared - began;
    *(reads_prompts ? &f->prefill_seconds : &f->decode_seconds) += now() - prepared;
    *(reads_prompts ? &f->prefill_tokens : &f->decode_tokens) += next->tokens;
    *(reads_prompts ? &f->prefill_passes : &f->decode_steps) += 1;
    return true;
}

static const char *reason_to_stop(const sequence *s, const config *c, int64_t token) {
    for (int i = 0; i < c->generation.stop_count; i++)
        if (token == c->generation.stop_tokens[i])
            return "eos";
    return new_token_count(s) == s->max_tokens ? "max_tokens" : s->cached == c->context ? "context" : NULL;
}

bool batch_step(batch *b, token_listener *listen, void *context) {
    step next;
    if (!run_step(b, &next))
        return false;
    for (int64_t i = 0; i < next.count; i++) {
        sequence *s = next.sequences[i];
        s->cached += next.pieces[i].count;
        if (s->cached < s->prompt_length)
            continue;
        if (next.chosen[i] < 0)
            return fail("the model's logits are all NaN or -inf, so no token can be drawn");
        APPEND(s->tokens.at, s->tokens.count, next.chosen[i]);
        s->stop = reason_to_stop(s, &b->m->c, next.chosen[i]);
        if (listen && !listen(context, b->m, s, i))
            return false;
    }
    retire(b);
    admit(b);
    return true;
}

void batch_free(batch *b) {
    model_destroy(b->m);
    free(b->free_pages.at);
}
