#include "tokenizer.h"

#include <stdlib.h>
#include <string.h>

/* The first line is a tokenizer.json, and the rest is text for it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    const uint8_t *newline = memchr(data, '\n', size);
    span json = {(const char *)data, newline ? (size_t)(newline - data) : size};
    tokenizer *t = tokenizer_parse(json);
    if (!t && !strstr(failure(), "tokenizer.json: "))
        abort();
    token_list tokens = {0};
    if (t)
        tokenizer_encode(t, (span){json.at + json.size, size - json.size}, &tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        if (tokens.at[i] < 0)
            abort();
        tokenizer_write(t, tokens.at[i], nowhere);
    }
    free(tokens.at);
    tokenizer_destroy(t);
    return 0;
}
