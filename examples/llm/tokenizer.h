/* A byte-level BPE tokenizer.json. What it cannot do as the tokenizers library does, it refuses. */
#ifndef LLM_TOKENIZER_H
#define LLM_TOKENIZER_H

#include "support.h"

#include <stdio.h>

typedef struct tokenizer tokenizer;

tokenizer *tokenizer_parse(span json);
/* Appends the text's tokens, and any that the tokenizer puts round every text. */
bool tokenizer_encode(const tokenizer *t, span text, token_list *tokens);
/* Writes a token's bytes; nothing for a special token, or an unknown one. */
void tokenizer_write(const tokenizer *t, int64_t token, FILE *to);
void tokenizer_destroy(tokenizer *t);

#endif
