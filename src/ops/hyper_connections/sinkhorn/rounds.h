/* What sinkhorn shares with its backward. */
#ifndef TILEGYM_OPS_SINKHORN_ROUNDS_H
#define TILEGYM_OPS_SINKHORN_ROUNDS_H

#include <tilegym/op.h>

enum { TGI_WIDEST_SINKHORN = 32 };

#define TGI_ITERATIONS_ATTR                                                                                  \
    { "iterations", TG_ATTR_INT, .fallback.i = 20, .min = 1, .max = 1000, .doc = "The number of rounds." }

tg_status tgi_check_sinkhorn(const tg_problem *p);
/* For a reference: makes the exponentials of `count` logarithms, which lie `step` apart, add up to 1. */
void tgi_normalize_logs(double *logs, int64_t count, int64_t step);
/* Relative to the results, for these logarithms. */
double tgi_sinkhorn_error(const tg_problem *p, const tg_tensor *x);
/* For `template <int SIDE>`, each block taking one matrix. */
tg_status tgi_plan_matrices(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);

#endif
