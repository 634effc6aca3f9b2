/* A byte-level BPE tokenizer. What it cannot do as transformers does, it refuses. */
#ifndef LLM_TOKENIZER_H
#define LLM_TOKENIZER_H

#include "sources.h"

#include <stdio.h>

typedef struct tokenizer tokenizer;

tokenizer *tokenizer_open(const char *folder, const char *model_type);
/* Owns the files from now on, even on failure. */
tokenizer *tokenizer_create(sources files);
/* Appends the text's tokens, and any that the tokenizer puts round every text. A text that itself begins with
 * the first of those, as a chat template does, gets none. */
bool tokenizer_encode(const tokenizer *t, span text, token_list *tokens);
/* Writes a token's bytes; nothing for a special token, or an unknown one. */
void tokenizer_write(const tokenizer *t, int64_t token, FILE *to);
void tokenizer_destroy(tokenizer *t);

#endif
