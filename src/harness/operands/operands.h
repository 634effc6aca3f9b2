/* From a case to a call: first described, for planning, and then with memory and data. */
#ifndef TILEGYM_HARNESS_OPERANDS_OPERANDS_H
#define TILEGYM_HARNESS_OPERANDS_OPERANDS_H

#include "harness/cases/schema.h"

/* Set call.backend, call.stream and the workspace as needed. It points into itself, so do not copy it. */
typedef struct tgh_call {
    tg_call call;
    tg_tensor tensor[TGH_OPERANDS];
    tgh_word choice[TG_MAX_ATTRS];
} tgh_call;

/* The case's call with no memory behind it: the pointers have only the right alignment. That is enough for
 * tg_problem_bind, tg_plan_describe and tg_plan_create. */
tg_status tgh_describe(const tgh_case *item, tg_device device, tgh_call *call);

/* Checks the case against its op's schema. The problem's tensors have no memory either. */
tg_status tgh_bind(const tgh_case *item, tg_bound_problem *bound);

typedef struct tgh_traits {
    bool is_valid;
    bool is_empty;   /* some operand has no element */
    bool is_far;     /* some operand has that layout */
    double work;     /* see tgh_work */
    double elements; /* of the largest operand */
} tgh_traits;
tgh_traits tgh_traits_of(const tgh_case *item);

typedef struct tgh_operands tgh_operands;

/* Makes random inputs and poisoned outputs, with guards around each. A benchmark asks for several identical
 * `copies`, to rotate through. The data is on the device on return. */
tg_status tgh_operands_create(const tgh_case *item, tg_device device, size_t copies, tgh_operands **operands);
void tgh_operands_destroy(tgh_operands *operands); /* NULL is allowed */
/* The call on one copy. */
void tgh_operands_call(const tgh_operands *operands, size_t copy, tgh_call *call);
/* Puts a copy's inputs back and poisons its outputs. No work may be running on it. */
tg_status tgh_operands_reset(tgh_operands *operands, size_t copy);

#endif
