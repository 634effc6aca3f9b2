/* The prompts of a run, from the command line or from a file. All are checked before any weight is loaded. */
#ifndef LLM_PROMPTS_H
#define LLM_PROMPTS_H

#include "options.h"
#include "sequence.h"
#include "tokenizer/tokenizer.h"

/* `t` is NULL for a synthetic model, or one whose tokenizer cannot be used: failure() then says why. Free the
 * sequences even on failure. */
bool prompts_read(const options *o, const config *c, const tokenizer *t, sequence_list *sequences);

#endif
