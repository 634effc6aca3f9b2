/* A manifest's expressions: a little of Python's arithmetic, over a call's extents, strides and attributes.
 * docs/import.md gives the grammar. */
#ifndef TILEGYM_BACKENDS_MANIFEST_EXPRESSION_H
#define TILEGYM_BACKENDS_MANIFEST_EXPRESSION_H

#include "dispatch/plan/engine.h"

enum { TGI_BOUND_SLOTS = TG_MAX_INPUTS + TG_MAX_OUTPUTS };

/* What names stand for. */
typedef struct tgi_scope {
    const tg_problem *problem;
    const tg_tensor *operands; /* by slot, as the kernel sees them; TG_NO_DTYPE where it takes none */
    int sm_count;
} tgi_scope;

typedef struct tgi_result {
    double value;   /* NaN after a division by zero, or where integers outgrow a double's 53 bits */
    uint32_t attrs; /* a bit for each attribute that went into it */
} tgi_result;

/* Whether this fails depends on the names in scope, never on their values. */
tg_status tgi_evaluate(const char *text, const tgi_scope *scope, tgi_result *result);

/* NULL for a slot that the op does not use. */
static inline const tg_operand_spec *tgi_slot_spec(const tg_op *op, int slot) {
    const tg_operand_spec *spec =
        slot < TG_MAX_INPUTS ? &op->inputs[slot] : &op->outputs[slot - TG_MAX_INPUTS];
    return spec->name ? spec : NULL;
}

#endif
