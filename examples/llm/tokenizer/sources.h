/* The files from which transformers makes a tokenizer, and the class that it makes it with. */
#ifndef LLM_SOURCES_H
#define LLM_SOURCES_H

#include "common/json.h"

/* All files but the first may be NULL. The last two are older, and count only if the config has no
 * added_tokens_decoder. */
typedef struct sources {
    cJSON *tokenizer, *config, *special_tokens_map, *added_tokens;
    const char *model_type; /* config.json's; may be NULL */
} sources;

/* A class with a pattern takes only the vocabulary, the merges and the post_processor from tokenizer.json. */
typedef struct tokenizer_class {
    const char *name, *pattern;
    bool composes;
    bool renews_special_tokens; /* makes them special and not normalized, whatever the files say */
    const char *end_of_text;    /* the keys that are <|endoftext|> if they are absent */
} tokenizer_class;

/* Free the result even on failure. */
bool sources_read(const char *folder, const char *model_type, sources *files);
/* Refuses a key that the tokenizer would not follow. */
bool sources_check(const sources *files);
const tokenizer_class *sources_class(const sources *files);
void sources_free(sources *files);

#endif
