#include "unicode.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The tokenizers library normalizes by Unicode 9, so it neither moves nor composes the marks that came later.
 * These ranges hold all of those, up to Unicode 18. */
static const int32_t NEWER_MARKS[][2] = {
    {0x5c8, 0x5c9},     {0x7fd, 0x7fd},     {0x897, 0x89f},     {0x8ca, 0x8d3},     {0x9fe, 0x9fe},
    {0xc3c, 0xc3c},     {0xd3b, 0xd3c},     {0xeba, 0xeba},     {0x1715, 0x1715},   {0x1abf, 0x1af0},
    {0x1df6, 0x1dfa},   {0xa82c, 0xa82c},   {0x105c9, 0x105e4}, {0x10d24, 0x10d27}, {0x10d69, 0x10d6d},
    {0x10eab, 0x10eff}, {0x10f46, 0x10f85}, {0x11070, 0x11070}, {0x1133b, 0x1133b}, {0x11382, 0x113d0},
    {0x1145e, 0x1145e}, {0x11839, 0x1183a}, {0x11930, 0x11943}, {0x119e0, 0x119e0}, {0x11a34, 0x11a47},
    {0x11a99, 0x11a99}, {0x11d42, 0x11d45}, {0x11d97, 0x11d97}, {0x11f41, 0x11f42}, {0x1611e, 0x1612f},
    {0x16d63, 0x16d6a}, {0x16ff0, 0x16ff1}, {0x1d127, 0x1d128}, {0x1d250, 0x1d281}, {0x1e08f, 0x1e08f},
    {0x1e130, 0x1e136}, {0x1e2ae, 0x1e2ef}, {0x1e4ec, 0x1e4ef}, {0x1e5ee, 0x1e5ef}, {0x1e6e3, 0x1e6f5}};

bool check_utf8(span text) {
    int32_t character;
    for (ssize_t done = 0, size; done < (ssize_t)text.size; done += size) {
        size = utf8proc_iterate((const uint8_t *)text.at + done, (ssize_t)text.size - done, &character);
        if (size <= 0)
            return fail("it is not valid UTF-8 at byte %zd", done);
    }
    return true;
}

size_t first_character(span text, int32_t *character) {
    return (size_t)utf8proc_iterate((const uint8_t *)text.at, (ssize_t)text.size, character);
}

static bool is_newer_mark(int32_t character) {
    for (size_t i = 0; i < sizeof NEWER_MARKS / sizeof *NEWER_MARKS; i++)
        if (character >= NEWER_MARKS[i][0] && character <= NEWER_MARKS[i][1])
            return true;
    return false;
}

static char *append_composed(char *end, span text) {
    uint8_t *composed = NULL;
    ssize_t size = utf8proc_map((const uint8_t *)text.at, (ssize_t)text.size, &composed,
                                UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    end = mempcpy(end, or_exit(composed), (size_t)size); /* valid text can only lack memory */
    free(composed);
    return end;
}

span compose(span text) {
    char *result = allocate(3 * text.size + 1, 1), *end = result; /* NFC at most triples a text */
    size_t done = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        int32_t character;
        size = first_character(span_from(text, at), &character);
        if (is_newer_mark(character)) {
            end = mempcpy(append_composed(end, (span){text.at + done, at - done}), text.at + at, size);
            done = at + size;
        }
    }
    return (span){result, (size_t)(append_composed(end, span_from(text, done)) - result)};
}
