/* Byte-level byte-pair encoding: the "model" of a tokenizer.json, which turns one word into tokens. */
#ifndef LLM_BPE_H
#define LLM_BPE_H

#include "common/json.h"

#include <stdio.h>

typedef struct bpe bpe;

/* Borrows the JSON's strings. With `always_merges`, ignore_merges has no effect. */
bpe *bpe_create(const cJSON *json, bool always_merges);
int64_t bpe_size(const bpe *model);
/* Negative if no token is spelled so. */
int32_t bpe_find(const bpe *model, const char *spelling);
/* "" if there is no such token. */
const char *bpe_spelling(const bpe *model, int64_t token);
void bpe_encode(const bpe *model, span word, token_list *tokens);
/* Writes the bytes that a spelling stands for, which need be no whole characters. */
void bpe_write(const bpe *model, const char *spelling, FILE *to);
void bpe_destroy(bpe *model);

#endif
