/* Whether a call is the one that a plan was made for, and if not, why not. */
#ifndef TILEGYM_DISPATCH_RUN_MATCH_H
#define TILEGYM_DISPATCH_RUN_MATCH_H

#include "dispatch/plan/plan.h"

/* Whether the call is the planned one, apart from its pointers, stream, workspace and run-time attributes.
 * `attr` is the call's, resolved. */
bool tgi_plan_matches(const tg_plan *plan, const tg_call *call, const tg_value *attr);
/* Fails with the first difference that tgi_plan_matches found. */
tg_status tgi_plan_mismatch(const tg_plan *plan, const tg_call *call, const tg_value *attr);

#endif
