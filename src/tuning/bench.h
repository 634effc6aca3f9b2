/* Operands of the tuner's own, laid out as a call's are, on which it checks and times plans of that call. */
#ifndef TILEGYM_TUNING_BENCH_H
#define TILEGYM_TUNING_BENCH_H

#include "dispatch/plan/plan.h"

typedef struct tgi_bench tgi_bench;

/* Makes random inputs, and keeps what `trusted` makes of them as the right answer. The plan must
 * outlive the bench. Destroy it whatever the result. */
tg_status tgi_bench_create(const tg_plan *trusted, const tg_call *call, tgi_bench **bench);
void tgi_bench_destroy(tgi_bench *bench);

/* Runs the plan once. TG_ERR_RUNTIME names an element that is not the right answer's. */
tg_status tgi_bench_check(tgi_bench *bench, const tg_plan *plan);
/* The mean of that many runs, back to back, of a plan that has been checked. */
tg_status tgi_bench_time(tgi_bench *bench, const tg_plan *plan, int runs, double *seconds);

#endif
