/* Byte-level byte-pair encoding: the "model" of a tokenizer.json, which turns one word into tokens. */
#ifndef LLM_BPE_H
#define LLM_BPE_H

#include "files.h"

#include <stdio.h>

typedef struct bpe bpe;

/* Borrows the JSON's strings. */
bpe *bpe_create(const cJSON *json);
void bpe_encode(const bpe *model, span word, token_list *tokens);
/* Writes a token's bytes, which need be no whole characters. */
void bpe_write(const bpe *model, int64_t token, FILE *to);
void bpe_destroy(bpe *model);

#endif
