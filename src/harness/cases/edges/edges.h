/* Cases whose extents lie at the edges of the tiles that the op's plans record. */
#ifndef TILEGYM_HARNESS_CASES_EDGES_H
#define TILEGYM_HARNESS_CASES_EDGES_H

#include "harness/cases/case.h"

/* Appends them, as many as a quick check has time for, or with `all` several times that. They depend on the
 * op, its backends and the seed alone. */
tg_status tgh_edge_cases(const tg_op *op, bool all, uint64_t seed, tgh_cases *cases);

#endif
