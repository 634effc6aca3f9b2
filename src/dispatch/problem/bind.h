/* From a call to a problem: the checks that follow from the op's schema. */
#ifndef TILEGYM_DISPATCH_PROBLEM_BIND_H
#define TILEGYM_DISPATCH_PROBLEM_BIND_H

#include "dispatch/registry/registry.h"

/* What every entry point starts with: finds the op, and sees that there is a call to read. */
tg_status tgi_open_call(const char *name, const tg_call *call, const tgi_registered_op **op);

/* As tg_problem_bind. The message does not name the op. */
tg_status tgi_bind(const tgi_schema *schema, const tg_call *call, tg_bound_problem *bound);

/* Puts a copy of the tensor in a slot of the problem, and returns the copy. */
static inline tg_tensor *tgi_bound_place(tg_bound_problem *bound, int slot, const tg_tensor *tensor) {
    int output = slot - TGI_FIRST_OUTPUT_SLOT;
    tg_tensor *copy = output >= 0 ? &bound->out[output] : &bound->in[slot];
    *copy = *tensor;
    *(output >= 0 ? &bound->problem.out[output] : &bound->problem.in[slot]) = copy;
    return copy;
}

/* The device of a bound problem's operands. */
tg_device tgi_problem_device(const tg_problem *problem);

#endif
