/* What a run writes: tokens as they come or finished sequences, their logits, and the speeds. */
#ifndef LLM_OUTPUT_H
#define LLM_OUTPUT_H

#include "options.h"
#include "report.h"

typedef struct output {
    const options *o;
    const tokenizer *t; /* NULL if there are only ids */
    sequence_list sequences;
    size_t printed; /* so many of them */
} output;

/* Its context is an output. */
token_listener output_token;
bool output_finish(output *out, const batch *b);
bool flush_output(void);

#endif
