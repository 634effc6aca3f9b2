/* transformers takes them from tokenizer.json, then from added_tokens_decoder, then from keys such as
 * eos_token. It numbers them itself in that order, so an id in a file is only checked. */
#include "added.h"

#include "common/keys.h"
#include "unicode.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    added_tokens *list;
    const sources *files;
    const tokenizer_class *class;
    const bpe *model;
} reader;

static int by_content(const void *a, const void *b) {
    return strcmp(((const added_token *)a)->content, ((const added_token *)b)->content);
}

static added_token *find(const added_tokens *list, const char *content) {
    added_token **found = tfind(&(added_token){.content = content}, &list->by_content, by_content);
    return found ? *found : NULL;
}

/* A token is written as its content, or as an object. */
static const char *content_of(const cJSON *item) {
    return cJSON_IsString(item) ? item->valuestring : string_member(item, "content");
}

static bool parse(const cJSON *item, bool is_special, added_token *token) {
    *token = (added_token){.content = content_of(item),
                           .is_special = is_special || member_is_true(item, "special")};
    token->is_normalized = !token->is_special;
    if (!*token->content || !check_utf8((span){token->content, strlen(token->content)}))
        return fail("an added token has no content, or one that is not valid UTF-8");
    return (check_keys(item, "__type id content normalized special=true special=false lstrip=false "
                             "rstrip=false single_word=false") &&
            read_flag(item, "normalized", &token->is_normalized)) ||
           fail("the added token %s: %s", token->content, failure());
}

static added_token *put(reader *r, added_token token) {
    added_tokens *list = r->list;
    added_token *known = find(list, token.content);
    if (!known) {
        int64_t in_vocabulary = bpe_find(r->model, token.content);
        token.id = in_vocabulary >= 0 ? in_vocabulary : list->next_id;
        list->next_id = token.id < list->next_id ? list->next_id : token.id + 1;
        token.next = list->first;
        known = list->first = memcpy(allocate(1, sizeof token), &token, sizeof token);
        or_exit(tsearch(known, &list->by_content, by_content));
    }
    known->is_special |= token.is_special;
    known->is_normalized = token.is_normalized;
    known->source = token.source;
    return known;
}

static bool check_id(const added_token *token, int64_t stated) {
    return token->id == stated ||
           fail("the added token %s must have the id %lld, which transformers gives it", token->content,
                (long long)token->id);
}

static bool read_listed(reader *r, const cJSON *list, bool has_decoder) {
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        added_token token;
        if (!parse(item, false, &token))
            return false;
        token.source = has_decoder ? LISTED : DECLARED; /* else this list stands in for the decoder */
        if (!check_id(put(r, token), whole_number(member(item, "id"), MAX_VOCABULARY)))
            return false;
    }
    return true;
}

static int by_key(const void *a, const void *b) {
    return strverscmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static bool read_decoder(reader *r, const cJSON *decoder) {
    if (!cJSON_IsObject(decoder))
        return fail("added_tokens_decoder must be an object");
    const cJSON **items = allocate((size_t)cJSON_GetArraySize(decoder), sizeof(cJSON *));
    size_t count = 0;
    for (const cJSON *item = decoder->child; item; item = item->next)
        items[count++] = item;
    qsort(items, count, sizeof(cJSON *), by_key);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        added_token token;
        ok = parse(items[i], false, &token);
        token.source = DECLARED;
        ok = ok && check_id(put(r, token), strtoll(items[i]->string, NULL, 10));
    }
    free(items);
    return ok;
}

static bool check_nothing_new(const reader *r, const cJSON *ids) {
    for (const cJSON *id = ids ? ids->child : NULL; id; id = id->next) {
        const added_token *known = find(r->list, id->string);
        if (!known || known->id != whole_number(id, MAX_VOCABULARY))
            return fail("%s is not supported here, unless tokenizer.json adds it with the same id",
                        id->string);
    }
    return true;
}

/* A named token is one with a key of its own, such as eos_token. */
static bool add_special(reader *r, const cJSON *item, bool is_named) {
    if (!item || (cJSON_IsString(item) && !*item->valuestring))
        return true;
    added_token token, *known = find(r->list, content_of(item));
    if (known && known->source != NAMED) {
        known->is_special |= is_named && known->source == DECLARED;
    } else {
        if (!parse(item, is_named || cJSON_IsString(item), &token))
            return false;
        if (known && known->is_normalized != token.is_normalized)
            return fail("%s is given both as normalized and as not", token.content);
        token.source = NAMED;
        known = put(r, token);
    }
    if (r->class->renews_special_tokens) {
        known->is_special = true;
        known->is_normalized = false;
    }
    return true;
}

static const cJSON *named_token(const reader *r, const char *key) {
    static const cJSON end_of_text = {.type = cJSON_String, .valuestring = (char *)"<|endoftext|>"};
    const sources *files = r->files;
    if (has_key(files->special_tokens_map, key))
        return member(files->special_tokens_map, key);
    if (has_key(files->config, key))
        return member(files->config, key);
    if (strstr(r->class->end_of_text, key))
        return &end_of_text;
    return r->class->pattern ? NULL : member(member(files->tokenizer, "padding"), key);
}

static bool read_special(reader *r) {
    static const char *const names[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!add_special(r, named_token(r, names[i]), true))
            return fail_in(names[i]);
    const cJSON *config = r->files->config, *item;
    const char *key =
        has_key(config, "extra_special_tokens") ? "extra_special_tokens" : "additional_special_tokens";
    const cJSON *extra = member(config, key);
    cJSON_ArrayForEach(item, extra) {
        if (!add_special(r, item, cJSON_IsObject(extra)))
            return fail_in(key);
    }
    bool has_list = has_key(config, key) && !cJSON_IsObject(extra);
    const cJSON *older = has_list ? NULL : member(r->files->special_tokens_map, "additional_special_tokens");
    cJSON_ArrayForEach(item, older) {
        if (!add_special(r, item, false))
            return fail_in("additional_special_tokens");
    }
    return true;
}

/* What tokenizers does in the cases refused here depends on the order in which it met the tokens. */
static bool spell(const added_tokens *list, added_token *token, bool composes) {
    span content = {token->content, strlen(token->content)};
    token->spelling = composes && (token->is_normalized || token->is_special) ? compose(content) : content;
    return strcmp(token->spelling.at, token->content) == 0 ||
           (!token->is_special && !find(list, token->spelling.at)) ||
           fail("the normalizer changes the added token %s, which is special or becomes another",
                token->content);
}

bool added_read(added_tokens *list, const sources *files, const tokenizer_class *class, const bpe *model,
                bool composes) {
    *list = (added_tokens){.next_id = bpe_size(model)};
    reader r = {list, files, class, model};
    const cJSON *decoder = member(files->config, "added_tokens_decoder");
    if (!(decoder && class->pattern) &&
        !read_listed(&r, member(files->tokenizer, "added_tokens"), decoder != NULL))
        return fail_in("tokenizer.json");
    if (!check_nothing_new(&r, files->added_tokens))
        return fail_in("added_tokens.json");
    if (decoder && !read_decoder(&r, decoder))
        return fail_in("tokenizer_config.json");
    if (!read_special(&r))
        return false;
    for (added_token *it = list->first; it; it = it->next)
        if (!spell(list, it, composes))
            return false;
    return true;
}

const added_token *added_at_start(const added_tokens *list, bool is_normalized, span text) {
    const added_token *longest = NULL;
    for (added_token *it = list->first; it; it = it->next) {
        span spelling = it->spelling;
        if (it->is_normalized == is_normalized && spelling.size <= text.size &&
            spelling.at[0] == text.at[0] && memcmp(spelling.at, text.at, spelling.size) == 0 &&
            (!longest || spelling.size > longest->spelling.size))
            longest = it;
    }
    return longest;
}

const added_token *added_with_id(const added_tokens *list, int64_t id) {
    for (added_token *it = list->first; it; it = it->next)
        if (it->id == id)
            return it;
    return NULL;
}

static void free_token(void *memory) {
    added_token *token = memory;
    if (token->spelling.at != token->content)
        free((void *)token->spelling.at);
    free(token);
}

void added_free(added_tokens *list) { tdestroy(list->by_content, free_token); }
