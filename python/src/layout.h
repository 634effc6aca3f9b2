/* In which order an output's axes lie in memory. tilegym_c/torch/_shapes.py has the same rule, for fake
 * tensors. */
#ifndef TILEGYM_PYTHON_LAYOUT_H
#define TILEGYM_PYTHON_LAYOUT_H

#include <tilegym/op.h>

/* The input that an output follows: the first with its pattern, or else with all of it but the last axis. */
typedef struct layout_model {
    int input;      /* -1 if there is none */
    int fixed_axes; /* 1 if the last axis stays last, else 0 */
} layout_model;

layout_model layout_model_of(const tg_op *op, int output);

/* Turns the row-major strides of `tensor` into dense ones in its model's order. A model that is broadcast,
 * expanded or reversed leaves them as they are. */
void layout_follow(const tg_op *op, const tg_call *call, int output, tg_tensor *tensor);

/* Whether a valid call's first output has its first input's type, shape and row-major strides. */
bool layout_has_twins(const tg_op *op, const tg_call *call);

bool layout_is_same(const tg_tensor *a, const tg_tensor *b);

#endif
