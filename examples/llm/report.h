/* What a run produced, and how fast. */
#ifndef LLM_REPORT_H
#define LLM_REPORT_H

#include "tokenizer/tokenizer.h"

#include <tilegym/tilegym.h>

typedef struct report {
    token_list prompt, output;
    const char *stop; /* "eos", "max_tokens" or "context" */
    tg_device device;
    tg_dtype dtype;
    double load_seconds, prefill_seconds, decode_seconds;
    size_t weight_bytes, streamed_bytes, cache_bytes, allocated_bytes;
} report;

/* Without a tokenizer, the text is empty. */
void report_json(const report *r, const tokenizer *t, FILE *to);
void report_summary(const report *r, FILE *to);

#endif
