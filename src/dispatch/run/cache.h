/* Each thread's plans: see cache.c. */
#ifndef TILEGYM_DISPATCH_RUN_CACHE_H
#define TILEGYM_DISPATCH_RUN_CACHE_H

#include <tilegym/tilegym.h>

enum { TGI_CACHED_PLANS = 16384 };

/* As tg_plan_lookup, for a call that no program has made yet, and whose pointers are not real. */
tg_status tgi_plan_beforehand(const char *op, const tg_call *call, const tg_plan **plan);

#endif
