/* All that changes from one pass to the next, in one array of integers, so that one copy brings it. */
#ifndef LLM_INPUT_H
#define LLM_INPUT_H

#include "state.h"

/* What one sequence brings to a pass: `count` tokens, which follow the `cached` that its pages hold. */
typedef struct piece {
    const int64_t *tokens; /* from the sequence's first on */
    const int64_t *pages;
    int64_t cached, count;
} piece;

/* A pass in which each sequence has one token decodes. It has no keys to gather, and may have idle rows. */
typedef struct pass_size {
    int64_t sequences, tokens, keys;
} pass_size;

/* Where each part begins. Decoding has only the first four. */
typedef struct input_layout {
    int64_t random_offset;
    int64_t ids, lengths, page_table; /* for each token: its id, its position + 1, and its sequence's pages */
    int64_t query_starts, key_starts, last_rows; /* for each sequence; the starts have one more, the end */
    int64_t
        cache_rows; /* for each key: the rows of a layer's cache that hold its heads, and then its value's */
    int64_t end;
} input_layout;

input_layout input_lay_out(const model *m, pass_size size);
/* Writes m->input, and m->seen if that is there. */
bool input_send(model *m, pass_size size, const piece *pieces, int64_t count);

#endif
