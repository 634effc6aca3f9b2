/* Questions about an op's schema. A lookup by name gives -1 if there is none. */
#ifndef TILEGYM_HARNESS_CASES_SCHEMA_H
#define TILEGYM_HARNESS_CASES_SCHEMA_H

#include "harness/cases/case.h"

int tgh_find_operand(const tg_op *op, const char *name);
int tgh_find_attr(const tg_op *op, const char *name);
int tgh_find_dim(const tg_op *op, const char *name);
int tgh_dim_count(const tg_op *op);
/* An operand's pattern, which may depend on the optional inputs that are there. */
const tg_pattern *tgh_case_pattern(const tgh_case *item, int operand);
const tg_pattern *tgh_problem_pattern(const tg_problem *problem, int operand);
bool tgh_has_batch(const tg_op *op);
/* How a problem line spells "...": "batch", or "shape" for an op with no named extents. */
const char *tgh_batch_key(const tg_op *op);

/* TG_NO_DTYPE if the set is empty. */
tg_dtype tgh_first_type(uint32_t types);
bool tgh_is_float(tg_dtype dtype);

/* For the schema's lists of words, such as "none tanh". */
typedef struct tgh_word {
    char text[64];
} tgh_word;
int tgh_find_word(const char *words, const char *word);
int tgh_word_count(const char *words);
tgh_word tgh_word_at(const char *words, int64_t index); /* empty past the end */

/* Whether a comma list holds a name. NULL holds all. */
bool tgh_lists(const char *list, const char *name);
tgh_word tgh_listed_at(const char *list, int64_t index); /* empty past the end */

#endif
