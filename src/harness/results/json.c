#include "harness/results/json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilegym/op.h>

/* A parsed value takes some 100 bytes however short its text, so the file's size alone does not bound
 * them. */
enum { MAX_VALUES = 8 << 20 };

static tg_status too_large(void) {
    return tg_fail(TG_ERR_IO, "it is over the limit of %d MB", TGH_RESULTS_MAX_BYTES >> 20);
}

static tg_status read_all(FILE *file, char **text, size_t *size) {
    struct stat info;
    if (fstat(fileno(file), &info) == 0 && info.st_size > TGH_RESULTS_MAX_BYTES)
        return too_large();
    for (size_t capacity = 1 << 16;; capacity *= 2) {
        char *grown = realloc(*text, capacity + 1);
        if (!grown)
            return tg_fail(TG_ERR_OUT_OF_MEMORY, "there is no memory to read it");
        *text = grown;
        *size += fread(*text + *size, 1, capacity + 1 - *size, file);
        if (ferror(file))
            return tg_fail(TG_ERR_IO, "%s", strerror(errno));
        if (*size > TGH_RESULTS_MAX_BYTES)
            return too_large();
        if (feof(file))
            return TG_OK;
    }
}

tg_status tgh_json_load(const char *path, char **text, size_t *size) {
    *text = NULL;
    *size = 0;
    FILE *file = fopen(path, "rb");
    if (!file)
        return tg_fail(TG_ERR_IO, "%s", strerror(errno));
    tg_status status = read_all(file, text, size);
    fclose(file);
    return status;
}

static bool starts_with(const char *text, const char *end, const char *prefix) {
    return (size_t)(end - text) >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

static const char *skip_blanks(const char *text, const char *end) {
    while (text < end && *text && strchr(" \t\r\n", *text))
        text++;
    return text;
}

/* Finds what the parser would be slow to find, or would call only a syntax error. */
static tg_status check_outline(const char *text, const char *end) {
    int depth = 0, values = 0;
    bool in_string = false;
    for (const char *at = text; at < end; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\' && at + 1 < end;
        else if ((*at == '{' || *at == '[') && ++depth > TGH_RESULTS_MAX_DEPTH)
            return tg_fail(TG_ERR_IO, "it is nested more than %d deep", TGH_RESULTS_MAX_DEPTH);
        else if ((*at == '}' || *at == ']') && --depth == 0)
            return TG_OK;
        else if (*at == ',' || *at == '{' || *at == '[')
            values++;
        if (values > MAX_VALUES)
            return tg_fail(TG_ERR_IO, "it holds more than %d values", MAX_VALUES);
    }
    return tg_fail(TG_ERR_IO, "it is cut short: it ends inside %s", in_string ? "a string" : "an object");
}

static size_t line_of(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

tg_status tgh_json_parse(const char *text, size_t size, cJSON **object) {
    const char *end = text + size;
    *object = NULL;
    if (size > TGH_RESULTS_MAX_BYTES)
        return too_large();
    if (starts_with(text, end, "\xFF\xFE") || starts_with(text, end, "\xFE\xFF"))
        return tg_fail(TG_ERR_IO, "it is in UTF-16; save it as UTF-8");
    const char *start = skip_blanks(starts_with(text, end, "\xEF\xBB\xBF") ? text + 3 : text, end);
    if (start == end)
        return tg_fail(TG_ERR_IO, "it is empty");
    if (*start != '{')
        return tg_fail(TG_ERR_IO, "it is not a JSON object: it does not begin with {");
    tg_status status = check_outline(start, end);
    if (status != TG_OK)
        return status;

    const char *stop = start;
    cJSON *parsed = cJSON_ParseWithLengthOpts(start, (size_t)(end - start), &stop, false);
    if (!parsed)
        return tg_fail(TG_ERR_IO, "line %zu is not valid JSON", line_of(text, stop));
    stop = skip_blanks(stop, end);
    if (stop != end) {
        cJSON_Delete(parsed);
        return tg_fail(TG_ERR_IO, "more follows the JSON object, on line %zu", line_of(text, stop));
    }
    *object = parsed;
    return TG_OK;
}

/* The bytes of the printable character at `text`, or 0. */
static int character_length(const unsigned char *text) {
    static const unsigned least[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    int length = *text < 0x80   ? 1
                 : *text < 0xC0 ? 0
                 : *text < 0xE0 ? 2
                 : *text < 0xF0 ? 3
                 : *text < 0xF8 ? 4
                                : 0;
    unsigned code = length == 1 ? *text : *text & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code < 0xE000;
    bool is_character = code >= least[length] && code <= 0x10FFFF && (code | 1) != 0xFFFF && !is_surrogate;
    return is_character && code != 0x7F ? length : 0;
}

const char *tgh_json_text(const cJSON *object, const char *key) {
    char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    for (char *at = text; at && *at;) {
        int length = character_length((unsigned char *)at);
        if (length == 0)
            *at = *at == '\n' ? ' ' : '?';
        at += length ? length : 1;
    }
    return text;
}
