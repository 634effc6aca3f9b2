/* Matches operands' shapes to their patterns, and so finds a problem's named extents and its "...". */
#ifndef TILEGYM_DISPATCH_SCHEMA_SHAPES_H
#define TILEGYM_DISPATCH_SCHEMA_SHAPES_H

#include "dispatch/schema/schema.h"

typedef struct tgi_shapes {
    const tgi_schema *schema;
    tg_problem *problem; /* gets dim and batch */
    uint32_t inputs;     /* a bit for each that the call has */
    /* Who set each extent, for messages; NULL while it is unknown. */
    const tgi_operand_schema *dim_source[TG_MAX_DIMS], *batch_source;
    bool batch_can_grow; /* only inputs that broadcast have shaped it */
} tgi_shapes;

/* The operand must have exactly its pattern's shape. `tensor` is already transposed back. */
tg_status tgi_shapes_match(tgi_shapes *shapes, int slot, const tg_tensor *tensor);
/* Matching passes over formulas. This checks them, once the operands that give their names have been seen. */
tg_status tgi_shapes_check_formulas(const tgi_shapes *shapes, int slot, const tg_tensor *tensor);
/* It must broadcast to that shape. Call it after tgi_shapes_match has seen all other inputs. */
tg_status tgi_shapes_match_broadcast(tgi_shapes *shapes, int slot, const tg_tensor *tensor);
/* Once all inputs have been matched: gives a broadcast one its full shape, with strides of zero. */
tg_status tgi_shapes_expand(tgi_shapes *shapes, int slot, tg_tensor *tensor);
/* Sets the rank and shape that the extents known so far give the operand. */
tg_status tgi_shapes_infer(const tgi_shapes *shapes, int slot, tg_tensor *tensor);

#endif
