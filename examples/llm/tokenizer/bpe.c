#include "bpe.h"

#include "common/keys.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { BYTES = 256, STAND_INS = 324, NONE = -1 };

typedef struct entry {
    const char *spelling;
    int32_t id;
} entry;

typedef struct merge {
    int32_t left, right, rank, merged;
} merge;

struct bpe {
    entry *by_spelling, *by_id;
    size_t count;
    merge *merges; /* by their pair */
    size_t merge_count;
    bool prefers_whole_words;
    /* The vocabulary spells each byte as a printable character: itself if it can, else one from U+0100 on. */
    char spelling_of_byte[BYTES][3];
    int16_t byte_of_character[STAND_INS];
    int32_t token_of_byte[BYTES];
};

/* ---- Tables ---- */

static int order(int32_t a, int32_t b) { return (a > b) - (a < b); }
static int by_spelling(const void *a, const void *b) {
    return strcmp(((const entry *)a)->spelling, ((const entry *)b)->spelling);
}
static int by_id(const void *a, const void *b) {
    return order(((const entry *)a)->id, ((const entry *)b)->id);
}
static int by_pair(const void *a, const void *b) {
    const merge *first = a, *second = b;
    return first->left != second->left ? order(first->left, second->left)
                                       : order(first->right, second->right);
}

int32_t bpe_find(const bpe *model, const char *spelling) {
    const entry *found =
        bsearch(&(entry){.spelling = spelling}, model->by_spelling, model->count, sizeof *found, by_spelling);
    return found ? found->id : NONE;
}

int64_t bpe_size(const bpe *model) { return (int64_t)model->count; }

static const merge *find_merge(const bpe *model, int32_t left, int32_t right) {
    return bsearch(&(merge){.left = left, .right = right}, model->merges, model->merge_count, sizeof(merge),
                   by_pair);
}

static bool read_vocabulary(bpe *model, const cJSON *vocabulary) {
    if (!cJSON_IsObject(vocabulary))
        return fail("its model has no vocab");
    size_t size = (size_t)cJSON_GetArraySize(vocabulary);
    model->by_spelling = allocate(size, sizeof(entry));
    model->by_id = allocate(size, sizeof(entry));
    for (const cJSON *item = vocabulary->child; item; item = item->next, model->count++) {
        int32_t id = (int32_t)whole_number(item, MAX_VOCABULARY);
        if (id < 0)
            return fail("the id of \"%s\" is no whole number up to %d", item->string, MAX_VOCABULARY);
        model->by_spelling[model->count] = model->by_id[model->count] = (entry){item->string, id};
    }
    qsort(model->by_spelling, size, sizeof(entry), by_spelling);
    qsort(model->by_id, size, sizeof(entry), by_id);
    for (size_t i = 1; i < size; i++)
        if (by_spelling(&model->by_spelling[i - 1], &model->by_spelling[i]) == 0 ||
            by_id(&model->by_id[i - 1], &model->by_id[i]) == 0)
            return fail("its vocab has a token or an id twice");
    return true;
}

static bool read_bytes(bpe *model, bool has_unknown_token) {
    memset(model->byte_of_character, NONE, sizeof model->byte_of_character);
    for (int byte = 0, next = BYTES; byte < BYTES; byte++) {
        bool printable = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        int character = printable ? byte : next++;
        utf8proc_encode_char(character, (uint8_t *)model->spelling_of_byte[byte]);
        model->byte_of_character[character] = (int16_t)byte;
        model->token_of_byte[byte] = bpe_find(model, model->spelling_of_byte[byte]);
        if (model->token_of_byte[byte] == NONE && has_unknown_token)
            return fail("byte %d has no token, and an unk_token for it is not supported", byte);
    }
    return true;
}

/* A merge is written "left right", or in newer files ["left", "right"]. */
static bool read_merge(const bpe *model, const cJSON *item, merge *read) {
    const char *left = cJSON_GetStringValue(cJSON_IsArray(item) ? item->child : item);
    const char *right = cJSON_GetStringValue(cJSON_GetArrayItem(item, 1));
    size_t left_size = left ? strlen(left) : 0;
    if (cJSON_IsString(item) && strchr(left, ' ')) {
        left_size = strcspn(left, " ");
        right = left + left_size + 1;
    }
    if (!left || !right)
        return fail("merge %d is no pair of tokens", read->rank);
    char *joined = allocate(left_size + strlen(right) + 1, 1);
    memcpy(joined, left, left_size);
    joined[left_size] = '\0';
    read->left = bpe_find(model, joined);
    read->right = bpe_find(model, right);
    memcpy(joined + left_size, right, strlen(right) + 1);
    read->merged = bpe_find(model, joined);
    bool known =
        (read->left != NONE && read->right != NONE && read->merged != NONE) ||
        fail("merge %d makes \"%s\", but that or a part of it is not in the vocab", read->rank, joined);
    free(joined);
    return known;
}

static bool read_merges(bpe *model, const cJSON *merges) {
    if (!cJSON_IsArray(merges))
        return fail("its model has no merges");
    model->merges = allocate((size_t)cJSON_GetArraySize(merges), sizeof(merge));
    for (const cJSON *item = merges->child; item; item = item->next, model->merge_count++) {
        model->merges[model->merge_count].rank = (int32_t)model->merge_count;
        if (!read_merge(model, item, &model->merges[model->merge_count]))
            return false;
    }
    qsort(model->merges, model->merge_count, sizeof(merge), by_pair);
    size_t kept = 0;
    for (const merge *it = model->merges; it < model->merges + model->merge_count; it++) {
        if (kept == 0 || by_pair(&model->merges[kept - 1], it) != 0)
            model->merges[kept++] = *it;
        else if (it->rank >
                 model->merges[kept - 1].rank) /* of a pair that is listed twice, the last counts */
            model->merges[kept - 1] = *it;
    }
    model->merge_count = kept;
    return true;
}

static bool check_kind(const cJSON *json) {
    if (member(json, "type") && !member_is(json, "type", "BPE"))
        return fail("a %s model is not supported; only byte-level BPE is", string_member(json, "type"));
    if (member_is_true(json, "byte_fallback"))
        return fail("a SentencePiece model, with byte_fallback, is not supported; only byte-level BPE is");
    return check_keys(json,
                      "type vocab merges unk_token fuse_unk ignore_merges=true ignore_merges=false "
                      "byte_fallback=false dropout=0 continuing_subword_prefix=\"\" end_of_word_suffix=\"\"");
}

bpe *bpe_create(const cJSON *json, bool always_merges) {
    bpe *model = allocate(1, sizeof *model);
    model->prefers_whole_words = !always_merges && member_is_true(json, "ignore_merges");
    if (check_kind(json) && read_vocabulary(model, member(json, "vocab")) &&
        read_bytes(model, member(json, "unk_token") != NULL) && read_merges(model, member(json, "merges")))
        return model;
    bpe_destroy(model);
    return NULL;
}

void bpe_destroy(bpe *model) {
    if (!model)
        return;
    free(model->by_spelling);
    free(model->by_id);
    free(model->merges);
    free(model);
}

/* ---- Encoding: the pair of lowest rank is merged, leftmost first, until none is left ---- */

typedef struct symbol {
    int32_t token, before, after; /* a linked list; a symbol that was merged away has no token */
} symbol;

/* A heap of rank << 32 | the place of the pair's left symbol. An entry may have gone stale. */
typedef struct queue {
    int64_t *at;
    size_t count;
} queue;

static void push(queue *q, int64_t key) {
    size_t i = q->count++;
    for (; i > 0 && q->at[(i - 1) / 2] > key; i = (i - 1) / 2)
        q->at[i] = q->at[(i - 1) / 2];
    q->at[i] = key;
}

static int64_t pop(queue *q) {
    int64_t least = q->at[0], key = q->at[--q->count];
    size_t i = 0;
    for (size_t child = 1; child < q->count; i = child, child = 2 * i + 1) {
        child += child + 1 < q->count && q->at[child + 1] < q->at[child];
        if (q->at[child] >= key)
            break;
        q->at[i] = q->at[child];
    }
    q->at[i] = key;
    return least;
}

static const merge *merge_at(const bpe *model, const symbol *symbols, int32_t place) {
    if (place == NONE || symbols[place].after == NONE)
        return NULL;
    return find_merge(model, symbols[place].token, symbols[symbols[place].after].token);
}

static void offer(const bpe *model, const symbol *symbols, int32_t place, queue *q) {
    const merge *found = merge_at(model, symbols, place);
    if (found)
        push(q, (int64_t)found->rank << 32 | place);
}

static void merge_all(const bpe *model, symbol *symbols, int32_t count) {
    queue q = {.at = allocate(2 * (size_t)count, sizeof *q.at)}; /* a merge takes one entry, and adds two */
    for (int32_t place = 0; place < count; place++)
        offer(model, symbols, place, &q);
    while (q.count > 0) {
        int64_t key = pop(&q);
        int32_t place = (int32_t)(key & INT32_MAX);
        const merge *found = merge_at(model, symbols, place);
        if (!found || found->rank != key >> 32)
            continue;
        symbol *left = &symbols[place], *right = &symbols[left->after];
        left->token = found->merged;
        left->after = right->after;
        right->token = NONE;
        if (left->after != NONE)
            symbols[left->after].before = place;
        offer(model, symbols, left->before, &q);
        offer(model, symbols, place, &q);
    }
    free(q.at);
}

static int32_t find_word(const bpe *model, span word) {
    char *spelling = allocate(2 * word.size + 1, 1), *end = spelling;
    for (size_t i = 0; i < word.size; i++)
        end = stpcpy(end, model->spelling_of_byte[(uint8_t)word.at[i]]);
    int32_t token = bpe_find(model, spelling);
    free(spelling);
    return token;
}

void bpe_encode(const bpe *model, span word, token_list *tokens) {
    int32_t whole = model->prefers_whole_words ? find_word(model, word) : NONE, count = 0;
    if (whole != NONE) {
        APPEND(tokens->at, tokens->count, whole);
        return;
    }
    symbol *symbols = allocate(word.size, sizeof *symbols);
    for (size_t i = 0; i < word.size; i++) {
        symbols[count] = (symbol){model->token_of_byte[(uint8_t)word.at[i]], count - 1, count + 1};
        count += symbols[count].token != NONE; /* a byte with no token is dropped, as tokenizers does */
    }
    if (count > 0)
        symbols[count - 1].after = NONE;
    merge_all(model, symbols, count);
    for (int32_t place = 0; place < count; place++)
        if (symbols[place].token != NONE)
            APPEND(tokens->at, tokens->count, symbols[place].token);
    free(symbols);
}

/* ---- Decoding ---- */

const char *bpe_spelling(const bpe *model, int64_t token) {
    const entry *found =
        bsearch(&(entry){.id = (int32_t)token}, model->by_id, model->count, sizeof *found, by_id);
    return found ? found->spelling : "";
}

/* Moves past one character. NONE if that stands for no byte. */
static int next_byte(const bpe *model, const char **rest) {
    int32_t character;
    ssize_t size = utf8proc_iterate((const uint8_t *)*rest, (ssize_t)strnlen(*rest, 4), &character);
    *rest += size > 0 ? size : 1;
    return size > 0 && character < STAND_INS ? model->byte_of_character[character] : NONE;
}

void bpe_write(const bpe *model, const char *spelling, FILE *to) {
    for (const char *rest = spelling; *rest;) {
        if (next_byte(model, &rest) == NONE) { /* then the whole is plain text */
            fputs(spelling, to);
            return;
        }
    }
    for (const char *rest = spelling; *rest;)
        fputc(next_byte(model, &rest), to);
}
