/* The "pre_tokenizer" of a tokenizer.json: patterns that cut text into words, each pattern in turn. */
#ifndef LLM_SPLITTER_H
#define LLM_SPLITTER_H

#include "bpe.h"

typedef struct splitter splitter;

/* What ByteLevel's use_regex stands for. */
extern const char GPT2_WORDS[];

splitter *splitter_create(const cJSON *pre_tokenizer);
splitter *splitter_of_pattern(const char *source);
/* Gives each word of the text, which is valid UTF-8, to the model. */
bool splitter_encode(const splitter *steps, const bpe *model, span text, token_list *tokens);
void splitter_destroy(splitter *steps);

#endif
