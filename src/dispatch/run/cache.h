/* Each thread's plans: see cache.c. */
#ifndef TILEGYM_DISPATCH_RUN_CACHE_H
#define TILEGYM_DISPATCH_RUN_CACHE_H

enum { TGI_CACHED_PLANS = 512 };

#endif
