/* The disk cache as a compile sees it. A fault in it is a warning and costs a recompile, never a failure. */
#ifndef TILEGYM_BACKENDS_JIT_CACHE_H
#define TILEGYM_BACKENDS_JIT_CACHE_H

#include "backends/jit/unit.h"

/* False if there is no sound entry. */
bool tgi_cache_load(const tgi_unit *unit, tgi_compiled *compiled);
void tgi_cache_store(const tgi_unit *unit, const tgi_compiled *compiled);

#endif
