/* The cases of an op's generated tests, and of its benchmarks. */
#ifndef TILEGYM_HARNESS_CASES_SUITE_H
#define TILEGYM_HARNESS_CASES_SUITE_H

#include "harness/cases/case.h"

/* Appends the op's own cases and their variations; with `large`, also the cases past 2^31 elements. */
tg_status tgh_test_cases(const tg_op *op, bool large, tgh_cases *cases);
/* Appends all that a check runs: those, the edges of the op's tiles, and some random cases. `all` asks for
 * the large cases and more of the others. The seed changes all data, and which cases are drawn. */
tg_status tgh_check_cases(const tg_op *op, bool all, uint64_t seed, tgh_cases *cases);
/* Appends the problems of the op's TG_BENCHMARKs, from every table. */
tg_status tgh_benchmark_cases(const tg_op *op, tgh_cases *cases);

#endif
