/* Text goes through these in turn: added tokens, the normalizer, the added tokens that are marked
 * "normalized", the splitter, and BPE. */
#include "tokenizer.h"

#include "added.h"
#include "splitter.h"
#include "unicode.h"

#include <stdlib.h>

enum { THE_TEXT = -1, MAX_LAYOUT = 64, MAX_TEXT_BYTES = 1 << 28 };

struct tokenizer {
    sources files; /* own every string */
    bpe *model;
    splitter *steps;
    added_tokens added;
    bool composes;     /* normalizes to NFC */
    token_list layout; /* of every encoding: tokens, and THE_TEXT */
};

/* ---- Reading ---- */

/* Reads a normalizer or post_processor, which may be absent, or a Sequence whose steps are in `key`. */
static bool read_steps(tokenizer *t, const cJSON *json, const char *key,
                       bool (*read)(tokenizer *, const cJSON *)) {
    if (!member_is(json, "type", "Sequence"))
        return !json || read(t, json);
    const cJSON *steps = member(json, key), *step;
    cJSON_ArrayForEach(step, steps) {
        if (!read(t, step))
            return false;
    }
    return true;
}

static bool read_normalizer(tokenizer *t, const cJSON *json) {
    t->composes = member_is(json, "type", "NFC");
    return t->composes ||
           fail("the normalizer \"%s\" is not supported; only NFC is", string_member(json, "type"));
}

static bool read_post_processor(tokenizer *t, const cJSON *json) {
    if (member_is(json, "type", "ByteLevel")) /* it only moves offsets */
        return true;
    if (!member_is(json, "type", "TemplateProcessing") || t->layout.count > 0)
        return fail("the post_processor \"%s\" is not supported here", string_member(json, "type"));
    const cJSON *pieces = member(json, "single"), *piece, *id;
    int texts = 0;
    cJSON_ArrayForEach(piece, pieces) {
        if (member(piece, "Sequence")) {
            APPEND(t->layout.at, t->layout.count, THE_TEXT);
            texts++;
            continue;
        }
        const char *name = string_member(member(piece, "SpecialToken"), "id");
        const cJSON *ids = member(member(member(json, "special_tokens"), name), "ids");
        if (!cJSON_IsArray(ids))
            return fail("its post_processor gives no ids for \"%s\"", name);
        cJSON_ArrayForEach(id, ids) {
            if (whole_number(id, MAX_VOCABULARY) < 0)
                return fail("its post_processor gives an invalid id for \"%s\"", name);
            APPEND(t->layout.at, t->layout.count, whole_number(id, MAX_VOCABULARY));
        }
        if (t->layout.count > MAX_LAYOUT)
            return fail("its post_processor adds more than %d tokens", MAX_LAYOUT);
    }
    return texts == 1 || fail("its post_processor must use the text once");
}

static bool read_pipeline(tokenizer *t, const tokenizer_class *class) {
    const cJSON *json = t->files.tokenizer;
    t->model = bpe_create(member(json, "model"), class->pattern != NULL);
    t->steps = t->model ? splitter_create(member(json, "pre_tokenizer")) : NULL;
    if (!t->steps || !read_steps(t, member(json, "normalizer"), "normalizers", read_normalizer) ||
        !read_steps(t, member(json, "post_processor"), "processors", read_post_processor))
        return false;
    if (t->layout.count == 0)
        APPEND(t->layout.at, t->layout.count, THE_TEXT);
    if (!class->pattern)
        return member_is(member(json, "decoder"), "type", "ByteLevel") ||
               fail("its decoder must be ByteLevel");
    t->composes = class->composes;
    splitter_destroy(t->steps);
    t->steps = splitter_of_pattern(class->pattern);
    return t->steps != NULL;
}

tokenizer *tokenizer_create(sources files) {
    tokenizer *t = allocate(1, sizeof *t);
    t->files = files;
    const tokenizer_class *class = sources_class(&files);
    if (class && (read_pipeline(t, class) || fail_in("tokenizer.json")) && sources_check(&files) &&
        added_read(&t->added, &files, class, t->model, t->composes))
        return t;
    tokenizer_destroy(t);
    return NULL;
}

tokenizer *tokenizer_open(const char *folder, const char *model_type) {
    sources files;
    if (sources_read(folder, model_type, &files))
        return tokenizer_create(files);
    sources_free(&files);
    return NULL;
}

void tokenizer_destroy(tokenizer *t) {
    if (!t)
        return;
    added_free(&t->added);
    bpe_destroy(t->model);
    splitter_destroy(t->steps);
    sources_free(&t->files);
    free(t->layout.at);
    free(t);
}

/* ---- Encoding ---- */

typedef bool encoder(const tokenizer *t, span text, token_list *tokens);

static bool encode_added_tokens(const tokenizer *t, bool is_normalized, span text, encoder *encode_gap,
                                token_list *tokens) {
    size_t done = 0;
    for (size_t at = 0; at < text.size;) {
        const added_token *found = added_at_start(&t->added, is_normalized, span_from(text, at));
        if (!found) {
            at++;
            continue;
        }
        if (!encode_gap(t, (span){text.at + done, at - done}, tokens))
            return false;
        APPEND(tokens->at, tokens->count, found->id);
        done = at += found->spelling.size;
    }
    return encode_gap(t, span_from(text, done), tokens);
}

static bool encode_words(const tokenizer *t, span text, token_list *tokens) {
    return splitter_encode(t->steps, t->model, text, tokens);
}

static bool normalize_and_encode(const tokenizer *t, span text, token_list *tokens) {
    span composed = t->composes ? compose(text) : (span){0};
    bool ok = encode_added_tokens(t, true, t->composes ? composed : text, encode_words, tokens);
    free((void *)composed.at);
    return ok;
}

bool tokenizer_encode(const tokenizer *t, span text, token_list *tokens) {
    if (text.size > MAX_TEXT_BYTES)
        return fail("the text has %zu bytes; the most is %d", text.size, MAX_TEXT_BYTES);
    token_list own = {0};
    bool ok = check_utf8(text) && encode_added_tokens(t, false, text, normalize_and_encode, &own);
    bool is_complete = own.count > 0 && own.at[0] == t->layout.at[0];
    for (size_t i = 0; ok && i < t->layout.count; i++) {
        if (t->layout.at[i] != THE_TEXT && !is_complete)
            APPEND(tokens->at, tokens->count, t->layout.at[i]);
        for (size_t j = 0; t->layout.at[i] == THE_TEXT && j < own.count; j++)
            APPEND(tokens->at, tokens->count, own.at[j]);
    }
    free(own.at);
    return ok;
}

void tokenizer_write(const tokenizer *t, int64_t token, FILE *to) {
    const added_token *added = added_with_id(&t->added, token);
    if (!added || !added->is_special)
        bpe_write(t->model, added ? added->spelling.at : bpe_spelling(t->model, token), to);
}
