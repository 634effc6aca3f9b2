/* tilegym_llm: a language model in C, whose arithmetic is all calls into tilegym. Those are in forward.c. */
#include "common/files.h"
#include "model/model.h"
#include "options.h"
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2, DEFAULT_MAX_TOKENS = 128 };

typedef struct run {
    options o;
    config c;
    tokenizer *t; /* NULL if there are only ids */
    model *m;
    FILE *logits;
    report r;
} run;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool load_tokenizer(run *it) {
    if (!it->o.folder)
        return true;
    it->t = tokenizer_open(it->o.folder, it->c.is_qwen);
    if (!it->t && !it->o.prompt && file_exists(it->o.folder, "tokenizer.json"))
        fprintf(stderr, "tilegym_llm: going on with ids alone: %s\n", failure());
    return it->t || !it->o.prompt;
}

static bool make_prompt(run *it) {
    token_list *prompt = &it->r.prompt;
    const char *text = it->o.prompt;
    if (text && it->t && !tokenizer_encode(it->t, (span){text, strlen(text)}, prompt))
        return fail("the prompt: %s", failure());
    for (; text && !it->t && *text; text++) /* a synthetic model's tokens are bytes */
        APPEND(prompt->at, prompt->count, (unsigned char)*text);
    for (size_t i = 0; i < it->o.ids.count; i++)
        APPEND(prompt->at, prompt->count, it->o.ids.at[i]);
    return true;
}

/* Takes from the model's files what the command line leaves open. */
static bool complete_options(options *o, const generation *g, int64_t prompt_length) {
    sampling *s = &o->sampling;
    if (s->temperature < 0)
        s->temperature = g->sampling.temperature;
    if (s->top_k < 0)
        s->top_k = g->sampling.top_k;
    if (s->top_p < 0)
        s->top_p = g->sampling.top_p;
    if (s->repetition_penalty < 0)
        s->repetition_penalty = g->sampling.repetition_penalty;
    if (o->max_tokens < 0)
        o->max_tokens = g->max_new_tokens;
    if (o->max_tokens >= 0)
        return true;
    o->max_tokens = g->max_length < 0 ? DEFAULT_MAX_TOKENS : g->max_length - prompt_length;
    return o->max_tokens > 0 ||
           fail("the prompt has %lld tokens, but the model's max_length is %lld; pass --max-tokens",
                (long long)prompt_length, (long long)g->max_length);
}

static bool check_prompt(token_list prompt, const config *c) {
    if (prompt.count == 0)
        return fail("the prompt has no tokens");
    if (prompt.count > (size_t)c->context)
        return fail("the prompt has %zu tokens, but the model's context is %lld", prompt.count,
                    (long long)c->context);
    for (size_t i = 0; i < prompt.count; i++)
        if (prompt.at[i] >= c->vocabulary)
            return fail("the prompt has token id %lld, but the model's vocabulary ends at %lld",
                        (long long)prompt.at[i], (long long)c->vocabulary - 1);
    return true;
}

static bool load_model(run *it) {
    const options *o = &it->o;
    report *r = &it->r;
    /* The last new token is never fed back, so it needs no place in the cache. */
    int64_t length = (int64_t)r->prompt.count;
    model_settings settings = {
        .device = r->device,
        .dtype = r->dtype,
        .prompt_length = length,
        .capacity = o->max_tokens - 1 < it->c.context - length ? length + o->max_tokens - 1 : it->c.context,
        .sampling = o->sampling,
        .seed = o->seed};
    double began = now();
    checkpoint *files = o->folder ? checkpoint_open(o->folder) : NULL;
    if (files || !o->folder)
        it->m = model_create(&it->c, files, &settings);
    checkpoint_close(files);
    if (!it->m)
        return false;
    r->load_seconds = now() - began;
    r->weight_bytes = it->m->weight_bytes;
    r->streamed_bytes = model_streamed_bytes(it->m);
    r->cache_bytes = it->m->cache_bytes;
    r->allocated_bytes = it->m->memory.bytes;
    return true;
}

static bool cannot_write(const char *path) { return fail("cannot write %s: %s", path, strerror(errno)); }

static bool flush_output(void) {
    return (fflush(stdout) == 0 && !ferror(stdout)) || cannot_write("the output");
}

static bool write_logits(run *it) {
    if (!it->logits)
        it->logits = fopen(it->o.logits_path, "wb");
    if (!it->logits)
        return cannot_write(it->o.logits_path);
    size_t count = (size_t)it->c.vocabulary;
    float *logits = allocate(count, sizeof *logits);
    bool ok = model_read_logits(it->m, logits) &&
              ((fwrite(logits, sizeof *logits, count, it->logits) == count && fflush(it->logits) == 0) ||
               cannot_write(it->o.logits_path));
    free(logits);
    return ok;
}

static bool emit(run *it, int64_t token) {
    APPEND(it->r.output.at, it->r.output.count, token);
    if (!it->o.json && it->t)
        tokenizer_write(it->t, token, stdout);
    else if (!it->o.json)
        printf("%s%lld", it->r.output.count > 1 ? "," : "", (long long)token);
    return flush_output() && (!it->o.logits_path || write_logits(it));
}

static const char *reason_to_stop(const run *it, int64_t token) {
    for (int i = 0; i < it->c.generation.stop_count; i++)
        if (token == it->c.generation.stop_tokens[i])
            return "eos";
    if (it->r.output.count == (size_t)it->o.max_tokens)
        return "max_tokens";
    return it->m->length == it->m->settings.capacity ? "context" : NULL;
}

static bool generate(run *it) {
    report *r = &it->r;
    int64_t token = 0;
    token_list next = r->prompt;
    double *seconds = &r->prefill_seconds;
    do {
        double began = now();
        if (!model_feed(it->m, next.at, (int64_t)next.count, &token))
            return false;
        *seconds += now() - began;
        if (!emit(it, token))
            return false;
        r->stop = reason_to_stop(it, token);
        next = (token_list){&token, 1};
        seconds = &r->decode_seconds;
    } while (!r->stop);
    return true;
}

static bool execute(run *it) {
    const options *o = &it->o;
    report *r = &it->r;
    if ((o->folder && !config_read(o->folder, &it->c)) || !load_tokenizer(it) || !make_prompt(it) ||
        !complete_options(&it->o, &it->c.generation, (int64_t)r->prompt.count))
        return false;
    r->device = tg_default_device();
    r->dtype = o->dtype ? o->dtype : r->device == TG_HOST ? TG_F32 : TG_BF16;
    r->stop = "max_tokens";
    if (o->max_tokens > 0 && !(check_prompt(r->prompt, &it->c) && load_model(it) && generate(it)))
        return false;
    if (o->json)
        report_json(r, it->t, stdout);
    else
        putchar('\n');
    if (!flush_output())
        return false;
    if (!o->json)
        report_summary(r, stderr);
    return true;
}

static bool print_usage(void) {
    fputs(USAGE, stdout);
    return flush_output();
}

int main(int count, char **words) {
    run it = {0};
    int status = EXIT_SUCCESS;
    if (!options_parse(count, words, &it.o) || (it.o.synthetic && !config_synthetic(it.o.synthetic, &it.c))) {
        fprintf(stderr, "tilegym_llm: %s\n%s", failure(), USAGE);
        status = EXIT_USAGE;
    } else if (!(it.o.help ? print_usage() : execute(&it))) {
        fprintf(stderr, "tilegym_llm: %s\n", failure());
        status = EXIT_FAILURE;
    }
    if (it.logits)
        fclose(it.logits);
    model_destroy(it.m);
    tokenizer_destroy(it.t);
    free(it.o.ids.at);
    free(it.r.prompt.at);
    free(it.r.output.at);
    return status;
}
