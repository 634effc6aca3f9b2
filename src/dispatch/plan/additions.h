/* A plugin's backend may be older than some of its op's operands and attributes, and would ignore them. */
#ifndef TILEGYM_DISPATCH_PLAN_ADDITIONS_H
#define TILEGYM_DISPATCH_PLAN_ADDITIONS_H

#include "dispatch/registry/registry.h"

/* Declines a plan that uses one. Those that are read only at run time go into its `unknown_attrs`. */
tg_status tgi_check_additions(const tgi_backend *backend, tg_plan *plan);
/* Fails unless each of those has its default in this run. */
tg_status tgi_check_unknown_attrs(const tg_plan *plan, const tg_value *attr);

#endif
