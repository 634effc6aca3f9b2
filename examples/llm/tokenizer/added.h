/* Added tokens, such as <|im_start|>: they are found in the text as they stand, before it is cut into words.
 */
#ifndef LLM_ADDED_H
#define LLM_ADDED_H

#include "bpe.h"
#include "sources.h"

typedef struct added_token {
    const char *content;
    int64_t id;
    bool is_special;                         /* is left out of the output */
    bool is_normalized;                      /* is found in the normalized text */
    span spelling;                           /* what is looked for */
    enum { LISTED, DECLARED, NAMED } source; /* in the order that added.c reads them */
    struct added_token *next;
} added_token;

typedef struct added_tokens {
    added_token *first;
    void *by_content; /* for tsearch */
    int64_t next_id;
} added_tokens;

/* Borrows the files' strings. Free the result even on failure. */
bool added_read(added_tokens *list, const sources *files, const tokenizer_class *class, const bpe *model,
                bool composes);
/* The longest that the text begins with, or NULL. */
const added_token *added_at_start(const added_tokens *list, bool is_normalized, span text);
const added_token *added_with_id(const added_tokens *list, int64_t id);
void added_free(added_tokens *list);

#endif
