/* Writes a model's folder: two layers, a vocabulary of 12, a context of 24, and weights that never change. */
#ifndef TILEGYM_TESTS_LLM_TINY_MODEL_H
#define TILEGYM_TESTS_LLM_TINY_MODEL_H

#include <stdbool.h>

enum { TINY_VOCABULARY = 12 };

typedef struct tiny_model {
    bool is_qwen; /* with biases, a head of its own, and two shards; else Llama 3, tied, in one file */
    const char *settings; /* members that go last in config.json, where they override */
    const char *left_out; /* a tensor's name */
} tiny_model;

/* The folder, which lasts until remove_tiny_model. */
const char *write_tiny_model(tiny_model model);
void remove_tiny_model(void);

/* A path in the folder. It lasts until the next call. */
const char *tiny_path(const char *name);
/* Writes JSON in which ' stands for ". */
void write_json(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same substitution, in place. */
char *with_double_quotes(char *text);

#endif
