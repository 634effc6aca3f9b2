/* What the tuner gives to src/library.c: see dispatch/parts.h. */
#ifndef TILEGYM_TUNING_TUNE_H
#define TILEGYM_TUNING_TUNE_H

#include "dispatch/plan/plan.h"

tg_status tgi_record_tuned_steps(const tgi_plan_request *request, const tgi_backend *backend, tg_plan *plan);

#endif
