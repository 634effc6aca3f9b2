/* The command line. */
#ifndef LLM_OPTIONS_H
#define LLM_OPTIONS_H

#include "folder/generation.h"

#include <tilegym/tilegym.h>

typedef struct options {
    const char *folder, *synthetic; /* one of the two */
    const char *prompt;             /* NULL if there are ids */
    token_list ids;                 /* the caller frees them, even on failure */
    const char *logits_path;
    int64_t seed;
    int64_t max_tokens; /* negative leaves it to the model */
    sampling sampling;  /* so does a negative member */
    tg_dtype dtype;     /* none leaves it to the device */
    bool json, help;
} options;

extern const char USAGE[];

bool options_parse(int count, char **words, options *o);

#endif
