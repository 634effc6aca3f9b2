/* Text goes through these in turn: added tokens, the normalizer, the added tokens that are marked
 * "normalized", the splitter, and BPE. */
#include "tokenizer.h"

#include "config.h"
#include "splitter.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { THE_TEXT = -1, MAX_TEXT_BYTES = 1 << 28 };

typedef struct added_token {
    span content;
    int64_t id;
    bool is_special, is_normalized;
} added_token;

struct tokenizer {
    cJSON *json; /* owns every string */
    bpe *model;
    splitter *steps;
    added_token *added;
    size_t added_count;
    bool composes;     /* normalizes to NFC */
    token_list layout; /* of every encoding: tokens, and THE_TEXT; empty for that alone */
};

/* ---- Reading ---- */

static bool is_utf8(span text, size_t *bad_byte) {
    int32_t character;
    for (*bad_byte = 0; *bad_byte < text.size;) {
        ssize_t size = utf8proc_iterate((const uint8_t *)text.at + *bad_byte,
                                        (ssize_t)(text.size - *bad_byte), &character);
        if (size <= 0)
            return false;
        *bad_byte += (size_t)size;
    }
    return true;
}

static bool read_added_tokens(tokenizer *t, const cJSON *list) {
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        const char *content = string_member(item, "content");
        added_token token = {{content, strlen(content)},
                             whole_number(member(item, "id"), MAX_VOCABULARY),
                             member_is_true(item, "special"),
                             member_is_true(item, "normalized")};
        if (token.id < 0 || !*content || !is_utf8(token.content, &(size_t){0}))
            return fail("added token %zu lacks a valid id or content", t->added_count);
        if (member_is_true(item, "lstrip") || member_is_true(item, "rstrip") ||
            member_is_true(item, "single_word"))
            return fail("the added token %s sets lstrip, rstrip or single_word, which are not supported",
                        content);
        APPEND(t->added, t->added_count, token);
    }
    return true;
}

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
    cJSON_ArrayForEach(piece, pieces) {
        if (member(piece, "Sequence")) {
            APPEND(t->layout.at, t->layout.count, THE_TEXT);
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
    }
    return true;
}

static bool read_tokenizer(tokenizer *t, span text) {
    t->json = parse_json(text);
    t->model = t->json ? bpe_create(member(t->json, "model")) : NULL;
    t->steps = t->model ? splitter_create(member(t->json, "pre_tokenizer")) : NULL;
    return t->steps && read_added_tokens(t, member(t->json, "added_tokens")) &&
           read_steps(t, member(t->json, "normalizer"), "normalizers", read_normalizer) &&
           read_steps(t, member(t->json, "post_processor"), "processors", read_post_processor);
}

tokenizer *tokenizer_parse(span json) {
    tokenizer *t = allocate(1, sizeof *t);
    if (read_tokenizer(t, json))
        return t;
    tokenizer_destroy(t);
    fail("tokenizer.json: %s", failure());
    return NULL;
}

void tokenizer_destroy(tokenizer *t) {
    if (!t)
        return;
    bpe_destroy(t->model);
    splitter_destroy(t->steps);
    cJSON_Delete(t->json);
    free(t->added);
    free(t->layout.at);
    free(t);
}

/* ---- Encoding ---- */

static const added_token *longest_added_token(const tokenizer *t, bool is_normalized, span text) {
    const added_token *longest = NULL;
    for (size_t i = 0; i < t->added_count; i++) {
        span content = t->added[i].content;
        if (t->added[i].is_normalized == is_normalized && content.size <= text.size &&
            content.at[0] == text.at[0] && memcmp(content.at, text.at, content.size) == 0 &&
            (!longest || content.size > longest->content.size))
            longest = &t->added[i];
    }
    return longest;
}

typedef bool encoder(const tokenizer *t, span text, token_list *tokens);

static bool encode_added_tokens(const tokenizer *t, bool is_normalized, span text, encoder *encode_gap,
                                token_list *tokens) {
    size_t done = 0;
    for (size_t at = 0; at < text.size;) {
        const added_token *found =
            longest_added_token(t, is_normalized, (span){text.at + at, text.size - at});
        if (!found) {
            at++;
            continue;
        }
        if (!encode_gap(t, (span){text.at + done, at - done}, tokens))
            return false;
        APPEND(tokens->at, tokens->count, found->id);
        done = at += found->content.size;
    }
    return encode_gap(t, (span){text.at + done, text.size - done}, tokens);
}

static bool encode_words(const tokenizer *t, span text, token_list *tokens) {
    return splitter_encode(t->steps, t->model, text, tokens);
}

static bool normalize_and_encode(const tokenizer *t, span text, token_list *tokens) {
    uint8_t *composed = NULL;
    if (t->composes && text.size > 0) {
        ssize_t size = utf8proc_map((const uint8_t *)text.at, (ssize_t)text.size, &composed,
                                    UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        if (size < 0)
            return fail("cannot normalize the text: %s", utf8proc_errmsg(size));
        text = (span){(char *)composed, (size_t)size};
    }
    bool ok = encode_added_tokens(t, true, text, encode_words, tokens);
    free(composed);
    return ok;
}

bool tokenizer_encode(const tokenizer *t, span text, token_list *tokens) {
    size_t bad_byte;
    if (text.size > MAX_TEXT_BYTES)
        return fail("the text has %zu bytes; the most is %d", text.size, MAX_TEXT_BYTES);
    if (!is_utf8(text, &bad_byte))
        return fail("the text is not valid UTF-8 at byte %zu", bad_byte);
    token_list layout = t->layout.count > 0 ? t->layout : (token_list){(int64_t[]){THE_TEXT}, 1};
    for (size_t i = 0; i < layout.count; i++) {
        if (layout.at[i] != THE_TEXT)
            APPEND(tokens->at, tokens->count, layout.at[i]);
        else if (!encode_added_tokens(t, false, text, normalize_and_encode, tokens))
            return false;
    }
    return true;
}

void tokenizer_write(const tokenizer *t, int64_t token, FILE *to) {
    for (size_t i = 0; i < t->added_count; i++) {
        if (t->added[i].id == token) {
            fputs(t->added[i].is_special ? "" : t->added[i].content.at, to);
            return;
        }
    }
    bpe_write(t->model, token, to);
}
