/* Word lists, building strings, phrases for messages, and the nearest name. */
#ifndef TILEGYM_BASE_TEXT_H
#define TILEGYM_BASE_TEXT_H

#include <string.h>
#include <tilegym/plan.h>

/* ---- Words: pieces of a longer string. Print one with "%.*s". ---- */

typedef struct tgi_word {
    const char *start;
    int length;
} tgi_word;

tgi_word tgi_word_of(const char *text);
bool tgi_word_is(tgi_word word, const char *text);
/* Steps through a list, which may be NULL, of words between spaces or commas. */
bool tgi_next_word(const char **cursor, tgi_word *word);
bool tgi_has_word(const char *list, const char *text);
/* The length of the C identifier with which `text` starts; 0 if there is none. */
int tgi_identifier_length(const char *text);
bool tgi_is_identifier(const char *text);
/* Reads "64", or "1..2048" with the larger last. Gives the end of that, or NULL if `text` starts otherwise.
 */
const char *tgi_scan_range(const char *text, int64_t *first, int64_t *last);

/* Mixes a value into a hash. */
static inline uint64_t tgi_hash(uint64_t hash, uint64_t value) {
    return ((hash << 23 | hash >> 41) ^ value) * UINT64_C(0x9e3779b97f4a7c15);
}
static inline uint64_t tgi_hash_text(uint64_t hash, const char *text) {
    uint64_t sum = 0;
    for (; *text; text++)
        sum = sum * 33 + (unsigned char)*text;
    return tgi_hash(hash, sum);
}

/* ---- Writing as snprintf does: `length` goes on counting when the buffer is full ---- */

typedef struct tgi_writer {
    char *buffer;
    size_t size, length;
    bool grows; /* the buffer comes from malloc as it is needed, and the caller frees it */
} tgi_writer;

static inline bool tgi_is_whole(const tgi_writer *writer) { return writer->length < writer->size; }
/* False if the text so far does not fit. */
bool tgi_write(tgi_writer *writer, const char *format, ...) TG_PRINTF(2, 3);

/* A writer that goes on after the string in an array. It lasts until the end of the enclosing block. */
#define TGI_END_OF(array) (&(tgi_writer){(array), sizeof(array), strlen(array), false})
/* One write, from the start of a buffer. */
#define tgi_format(text, room, ...) tgi_write(&(tgi_writer){.buffer = (text), .size = (room)}, __VA_ARGS__)

/* Returned by value, so that `tgi_list_phrase(...).text` can be an argument of tg_fail. */
typedef struct tgi_phrase {
    char text[256];
} tgi_phrase;

static inline tgi_writer tgi_phrase_writer(tgi_phrase *phrase) {
    phrase->text[0] = '\0';
    return (tgi_writer){.buffer = phrase->text, .size = sizeof phrase->text};
}

tgi_phrase tgi_list_phrase(int count, const int64_t *values); /* "[2, 3]" */
tgi_phrase tgi_number_phrase(double value);                   /* the fewest digits that read back exactly */

/* ---- The nearest name: set `wanted`, offer every known name, then take the hint ---- */

typedef struct tgi_nearest {
    tgi_word wanted, best;
    int distance;
} tgi_nearest;

void tgi_nearest_offer(tgi_nearest *nearest, tgi_word name);
/* `; did you mean "add"?`, or nothing if no name was offered. */
tgi_phrase tgi_nearest_hint(const tgi_nearest *nearest);

#endif
