#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

static cJSON *take_line(span *rest) {
    const char *newline = memchr(rest->at, '\n', rest->size);
    span line = {rest->at, newline ? (size_t)(newline - rest->at) + 1 : rest->size};
    *rest = span_from(*rest, line.size);
    return parse_json(line, LARGE_JSON);
}

/* The first four lines are the tokenizer's files, and the rest is text for it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    span rest = {(const char *)data, size};
    sources files = {.tokenizer = take_line(&rest)};
    files.config = take_line(&rest);
    files.special_tokens_map = take_line(&rest);
    files.added_tokens = take_line(&rest);
    tokenizer *t = tokenizer_create(files);
    token_list tokens = {0};
    if (t)
        tokenizer_encode(t, rest, &tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        if (tokens.at[i] < 0)
            abort();
        tokenizer_write(t, tokens.at[i], nowhere);
    }
    free(tokens.at);
    tokenizer_destroy(t);
    return 0;
}
