/* A kernel in other tile sizes than its TILE_EXPORT's, as tg_plan_for_cpu launches it. */
#ifndef TILEGYM_BACKENDS_CPU_OTHER_SHAPES_H
#define TILEGYM_BACKENDS_CPU_OTHER_SHAPES_H

#include "dispatch/plan/engine.h"
#include <tilegym/tile/host/runtime.h>

/* The exported code if the launch has its sizes, and else code that is compiled now. It stays loaded. */
tg_status tgi_host_code_for(const tgi_step *step, const tg_host_kernel **code);

#endif
