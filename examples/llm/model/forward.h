/* One pass of the model, as calls into tilegym. */
#ifndef LLM_FORWARD_H
#define LLM_FORWARD_H

#include "state.h"

typedef enum pass_mode {
    PASS_RUN,     /* dispatches each call */
    PASS_PREPARE, /* compiles each call's kernels, and runs nothing */
    PASS_RECORD,  /* adds each call to m->decode_step */
} pass_mode;

/* Takes `tokens` tokens from m->input, which bring the sequence to `length`, to m->logits. A pass
 * of one token reads the length from m->input alone, so a single graph serves every step. */
bool forward(const model *m, pass_mode mode, int64_t tokens, int64_t length);
/* Chooses m->chosen by m->logits, or by m->scores if the model adjusts them. */
bool choose(const model *m, pass_mode mode);

#endif
