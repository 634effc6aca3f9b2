/* An op's declaration, checked and parsed once, when it is registered. */
#ifndef TILEGYM_DISPATCH_SCHEMA_SCHEMA_H
#define TILEGYM_DISPATCH_SCHEMA_SCHEMA_H

#include "base/text.h"
#include "dispatch/tensor/stand_in.h"

#include <tilegym/inspect.h>

/* Operands go by slot, as in stand_in.h: the inputs' places, then the outputs'. */
enum { TGI_OPERAND_SLOTS = TGI_WORKSPACE_SLOT, TGI_MAX_NAME = 48 };

static inline bool tgi_is_output(int slot) { return slot >= TGI_FIRST_OUTPUT_SLOT; }

/* The operand in a slot of a tg_call or a tg_problem, or NULL. */
#define TGI_OPERAND(holder, slot)                                                                            \
    (tgi_is_output(slot) ? (const tg_tensor *)(holder)->out[(slot)-TGI_FIRST_OUTPUT_SLOT]                    \
                         : (holder)->in[slot])

typedef struct tgi_operand_schema {
    const tg_operand_spec *spec; /* NULL in a slot that the op does not use */
    tg_pattern pattern, other_pattern;
    uint32_t other_input;         /* the bit of the input that brings other_pattern, or 0 */
    int like;                     /* a slot, or -1 */
    int transposed_by;            /* an attribute's index, or -1 */
    uint32_t in_place;            /* a bit for each input's slot */
    char label[TGI_MAX_NAME + 8]; /* "input x" */
} tgi_operand_schema;

/* `inputs` has a bit for each that the call has. */
static inline const tg_pattern *tgi_pattern_given(const tgi_operand_schema *operand, uint32_t inputs) {
    return inputs & operand->other_input ? &operand->other_pattern : &operand->pattern;
}

typedef enum tgi_term_kind {
    TGI_TERM_NUMBER,
    TGI_TERM_DIM,
    TGI_TERM_ATTR,
    TGI_TERM_PLUS,
    TGI_TERM_MINUS,
    TGI_TERM_TIMES,
    TGI_TERM_DOWN, /* divisions, by how they round */
    TGI_TERM_UP,
} tgi_term_kind;

/* A part of a formula. An operation's right side is the term just before it. */
typedef struct tgi_term {
    tgi_term_kind kind;
    int32_t value;        /* the number, the name's index, or the index of an operation's left side */
    uint16_t dims, attrs; /* a bit for each that it uses */
} tgi_term;

enum { TGI_MAX_TERMS = 128 };

typedef struct tgi_schema {
    const tg_op *op;
    int input_count, output_count, attr_count, dim_count;
    uint32_t runtime_attrs, required_attrs; /* a bit for each index */
    tg_value defaults[TG_MAX_ATTRS];        /* as in tg_problem.attr */
    tgi_operand_schema operands[TGI_OPERAND_SLOTS];
    char dim_names[TG_MAX_DIMS][TGI_MAX_NAME];
    uint32_t solvable_dims; /* a bit for each that some axis uses outside a formula */
    int term_count;
    tgi_term terms[TGI_MAX_TERMS]; /* a formula's tg_extent.offset is the index of its last term */
} tgi_schema;

/* -1 for a name that the op does not have. */
int tgi_dim_index(const tgi_schema *schema, tgi_word name);

/* ---- Types, given the operands in earlier slots ---- */

uint32_t tgi_allowed_types(const tgi_schema *schema, const tg_problem *problem, int slot);
tg_dtype tgi_default_type(const tgi_schema *schema, const tg_problem *problem, int slot);

#endif
