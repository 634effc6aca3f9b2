/* From a case to a call that has no memory yet, which is enough to plan it. */
#ifndef TILEGYM_HARNESS_CASES_CALL_H
#define TILEGYM_HARNESS_CASES_CALL_H

#include "harness/cases/case.h"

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

/* The steps that the reference takes: the elements of all operands, or the multiply-adds if they are more. */
double tgh_work(const tg_problem *problem);
/* How many it may take for a check. A problem that needs more is compared on slices. */
enum { TGH_QUICK = 1 << 20, TGH_THOROUGH = 1 << 24 };

typedef struct tgh_traits {
    bool is_valid;
    bool is_empty;   /* some operand has no element */
    bool is_far;     /* some operand has that layout */
    double work;     /* see tgh_work */
    double elements; /* of the largest operand */
} tgh_traits;
tgh_traits tgh_traits_of(const tgh_case *item);

#endif
