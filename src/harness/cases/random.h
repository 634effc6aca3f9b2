/* Random cases, and the way from a failing one to a simpler one. */
#ifndef TILEGYM_HARNESS_CASES_RANDOM_H
#define TILEGYM_HARNESS_CASES_RANDOM_H

#include "harness/cases/case.h"

/* Appends `count` valid cases, small enough to be compared whole. They depend on the op and seed alone. */
tg_status tgh_random_cases(const tg_op *op, size_t count, uint64_t seed, tgh_cases *cases);

enum { TGH_SIMPLIFICATIONS = 6 * TGH_OPERANDS + TG_MAX_ATTRS + 5 * TGH_EXTENTS + 1 };
/* Applies one of the simplifications. False if that changes nothing or breaks the schema. */
bool tgh_simplify(tgh_case *item, int which);

#endif
