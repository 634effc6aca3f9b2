/* What a run produced, and how fast. */
#ifndef LLM_REPORT_H
#define LLM_REPORT_H

#include "batch.h"
#include "tokenizer/tokenizer.h"

/* These two print members of a JSON object, with `comma` between them. Without a tokenizer, the text is
 * empty. */
void report_sequence(const sequence *s, const tokenizer *t, const char *comma, FILE *to);
void report_run(const batch *b, const model_settings *settings, const char *comma, FILE *to);
void report_summary(const batch *b, const model_settings *settings, sequence_list sequences, FILE *to);

#endif
