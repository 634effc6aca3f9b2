/* Running a plan. */
#ifndef TILEGYM_DISPATCH_RUN_RUN_H
#define TILEGYM_DISPATCH_RUN_RUN_H

#include "dispatch/plan/plan.h"

/* Checks a matching call's pointers, and runs the steps. With `may_borrow`, the call needs no workspace. */
tg_status tgi_plan_execute(const tg_plan *plan, const tg_call *call, const tg_value *attr, bool may_borrow);
/* Its two halves, for a graph. The first checks the operands' pointers and puts them in the frame; the second
 * needs the rest of the frame too, and the plan's device current. */
tg_status tgi_plan_take_pointers(const tg_plan *plan, const tg_call *call, tgi_frame *frame);
tg_status tgi_plan_run_steps(const tg_plan *plan, const tgi_frame *frame);

#endif
