/* What the backends give to src/library.c. dispatch/parts.h says what each must do. */
#ifndef TILEGYM_BACKENDS_BACKENDS_H
#define TILEGYM_BACKENDS_BACKENDS_H

#include "dispatch/plan/engine.h"

extern const tgi_engine tgi_host_engine; /* cpu/ */
extern const tgi_engine tgi_gpu_engine;  /* cuda/, or no_cuda/ in a build without CUDA */

tg_status tgi_plan_reference(tg_planner *planner, const tg_problem *problem);
tg_status tgi_manifest_load(const char *path);

#endif
