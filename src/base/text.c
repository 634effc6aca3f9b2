#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tgi_word tgi_word_of(const char *text) { return (tgi_word){text, (int)strnlen(text, INT_MAX)}; }

bool tgi_word_is(tgi_word word, const char *text) {
    return strncmp(word.start, text, (size_t)word.length) == 0 && text[word.length] == '\0';
}

bool tgi_next_word(const char **cursor, tgi_word *word) {
    if (!*cursor)
        return false;
    word->start = *cursor + strspn(*cursor, ", ");
    word->length = (int)strcspn(word->start, ", ");
    *cursor = word->start + word->length;
    return word->length > 0;
}

bool tgi_has_word(const char *list, const char *text) {
    for (tgi_word word; tgi_next_word(&list, &word);)
        if (tgi_word_is(word, text))
            return true;
    return false;
}

int tgi_identifier_length(const char *text) {
    if (isdigit((unsigned char)*text))
        return 0;
    return (int)strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

bool tgi_is_identifier(const char *text) { return text && *text && !text[tgi_identifier_length(text)]; }

static const char *scan_count(const char *text, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return *text >= '0' && *text <= '9' && errno == 0 ? end : NULL;
}

const char *tgi_scan_range(const char *text, int64_t *first, int64_t *last) {
    const char *end = scan_count(text, first);
    *last = *first;
    if (end && strncmp(end, "..", 2) == 0)
        end = scan_count(end + 2, last);
    return *first <= *last ? end : NULL;
}

static void grow(tgi_writer *writer, size_t more) {
    size_t needed = writer->length + more + 1;
    bool has_lost_text = writer->length > 0 && !tgi_is_whole(writer);
    char *larger = needed > writer->size && !has_lost_text ? realloc(writer->buffer, 2 * needed) : NULL;
    if (larger) {
        writer->buffer = larger;
        writer->size = 2 * needed;
    }
}

bool tgi_write(tgi_writer *writer, const char *format, ...) {
    va_list arguments;
    if (writer->grows) {
        va_start(arguments, format);
        grow(writer, (size_t)vsnprintf(NULL, 0, format, arguments));
        va_end(arguments);
    }
    size_t room = tgi_is_whole(writer) ? writer->size - writer->length : 0;
    va_start(arguments, format);
    int length = vsnprintf(room ? writer->buffer + writer->length : NULL, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        writer->length += (size_t)length;
    return length >= 0 && tgi_is_whole(writer);
}

tgi_phrase tgi_list_phrase(int count, const int64_t *values) {
    tgi_phrase phrase;
    tgi_writer writer = tgi_phrase_writer(&phrase);
    tgi_write(&writer, "[");
    for (int i = 0; i < count; i++)
        tgi_write(&writer, "%s%lld", i ? ", " : "", (long long)values[i]);
    tgi_write(&writer, "]");
    return phrase;
}

tgi_phrase tgi_number_phrase(double value) {
    tgi_phrase phrase;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, value);
        if (strtod(phrase.text, NULL) == value)
            break;
    }
    char *comma = strchr(phrase.text, ','); /* some locales' decimal point, but a list in a problem line */
    if (comma)
        *comma = '.';
    return phrase;
}

static int least(int first, int second) { return first < second ? first : second; }

/* Insertions, deletions, changes and swaps of neighbours, whatever the case. */
static int edit_distance(tgi_word from, tgi_word to) {
    enum { LONGEST = 48 };
    int rows = least(from.length, LONGEST), cols = least(to.length, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= LONGEST; i++)
        cost[i][0] = cost[0][i] = i;
    for (int i = 1; i <= rows; i++) {
        for (int j = 1; j <= cols; j++) {
            const char *a = &from.start[i - 1], *b = &to.start[j - 1];
            bool differ = tolower((unsigned char)*a) != tolower((unsigned char)*b);
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[0] == b[-1] && a[-1] == b[0])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][cols];
}

void tgi_nearest_offer(tgi_nearest *nearest, tgi_word name) {
    int distance = edit_distance(nearest->wanted, name);
    if (!nearest->best.start || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

tgi_phrase tgi_nearest_hint(const tgi_nearest *nearest) {
    tgi_phrase phrase;
    tgi_writer writer = tgi_phrase_writer(&phrase);
    if (nearest->best.start)
        tgi_write(&writer, "; did you mean \"%.*s\"?", nearest->best.length, nearest->best.start);
    return phrase;
}
