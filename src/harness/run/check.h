/* Runs many cases on many backends, and reports: what `tilegym check` and the generated tests both do. */
#ifndef TILEGYM_HARNESS_RUN_CHECK_H
#define TILEGYM_HARNESS_RUN_CHECK_H

#include "harness/cases/case.h"
#include "harness/run/settings.h"

/* False if it can only compile or skip here. Drawing cases for it would then be time lost. */
bool tgh_runs_cases(const tgh_check *check);
/* An op's cases must be next to each other. tg_last_error() sums up anything but a pass. */
tg_test_outcome tgh_run_check(const tgh_check *check, const tgh_cases *cases);

/* Has the host backend shuffle its blocks, unless the user has said otherwise. */
void tgh_enable_cpu_checks(void);
/* TILEGYM_BACKEND, or NULL. */
const char *tgh_default_backends(void);

#endif
