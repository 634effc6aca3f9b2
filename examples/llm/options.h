/* The command line. */
#ifndef LLM_OPTIONS_H
#define LLM_OPTIONS_H

#include "batch.h"

typedef struct options {
    const char *folder, *synthetic;    /* one of the two, unless it is a benchmark */
    const char *prompt, *prompts_path; /* one of the two, unless there are ids */
    token_list ids;                    /* the caller frees them, even on failure */
    const char *logits_path;
    int64_t max_tokens; /* negative leaves it to the model */
    /* A negative member of its sampling leaves that to the model, and no dtype leaves that to the device. */
    model_settings model;
    batch_limits limits;
    bool has_json_lines, json, benchmark, help;
} options;

extern const char USAGE[];

bool options_parse(int count, char **words, options *o);

#endif
