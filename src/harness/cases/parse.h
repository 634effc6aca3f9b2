/* Reads problem lines into cases. docs/testing.md has the grammar. */
#ifndef TILEGYM_HARNESS_CASES_PARSE_H
#define TILEGYM_HARNESS_CASES_PARSE_H

#include "harness/cases/format.h"

/* Appends the cases of a line, whose comma lists multiply out. Each has passed the op's schema. Without
 * `dtype=`, the type is the first that the op takes. A bad line appends nothing. */
tg_status tgh_parse(const char *line, tgh_cases *cases);
/* The same for TG_LINES, which leave out the op's name. `lines` may be NULL. */
tg_status tgh_parse_lines(const tg_op *op, const char *const *lines, tgh_cases *cases);

/* Reads a whole number from 0 to `most`, and nothing else. */
tg_status tgh_parse_count(const char *text, uint64_t most, uint64_t *count);

/* Appends each case in its type if it names one, and else in every type that the schema allows it. */
tg_status tgh_in_every_type(const tgh_cases *given, tgh_cases *cases);
/* Appends the op's own .cases, in every type. */
tg_status tgh_listed_cases(const tg_op *op, tgh_cases *cases);

#endif
