/* Questions about an op's schema. A lookup by name gives -1 if there is none. */
#ifndef TILEGYM_HARNESS_CASES_SCHEMA_H
#define TILEGYM_HARNESS_CASES_SCHEMA_H

#include <tilegym/inspect.h>

/* Inputs, then outputs, under one index. */
enum { TGH_FIRST_OUTPUT = TG_MAX_INPUTS, TGH_OPERANDS = TG_MAX_INPUTS + TG_MAX_OUTPUTS };

/* NULL where the op has no such operand. */
static inline const tg_operand_spec *tgh_spec(const tg_op *op, int operand) {
    const tg_operand_spec *spec =
        operand < TGH_FIRST_OUTPUT ? &op->inputs[operand] : &op->outputs[operand - TGH_FIRST_OUTPUT];
    return spec->name ? spec : NULL;
}

static inline const tg_tensor *tgh_tensor(const tg_problem *problem, int operand) {
    return operand < TGH_FIRST_OUTPUT ? problem->in[operand] : problem->out[operand - TGH_FIRST_OUTPUT];
}

int tgh_find_operand(const tg_op *op, const char *name);
int tgh_find_attr(const tg_op *op, const char *name);
int tgh_find_dim(const tg_op *op, const char *name);
int tgh_dim_count(const tg_op *op);
/* An operand's pattern, which may depend on the optional inputs that are there. */
const tg_pattern *tgh_problem_pattern(const tg_problem *problem, int operand);
bool tgh_has_batch(const tg_op *op);
/* How a problem line spells "...": "batch", or "shape" for an op with no named extents. */
const char *tgh_batch_key(const tg_op *op);

/* TG_NO_DTYPE if the set is empty. */
tg_dtype tgh_first_type(uint32_t types);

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
