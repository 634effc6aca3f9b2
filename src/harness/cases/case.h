/* A case: one problem, with all that it takes to make its operands. Like the library, the harness fails by a
 * status and tg_last_error(). */
#ifndef TILEGYM_HARNESS_CASES_CASE_H
#define TILEGYM_HARNESS_CASES_CASE_H

#include "harness/cases/layout.h"
#include "harness/cases/schema.h"
#include "measure/data.h"

typedef struct tgh_shape {
    int32_t rank;
    int64_t extent[TG_MAX_RANK];
} tgh_shape;

typedef struct tgh_operand {
    bool present;
    bool has_shape;   /* a broadcast input with a shape of its own */
    bool is_in_place; /* an output that is the input `overwrites` */
    int overwrites;
    tg_dtype dtype; /* TG_NO_DTYPE follows the schema */
    tgh_layout layout;
    tgi_data data;
    tgh_shape shape;
} tgh_operand;

/* A plain value. */
typedef struct tgh_case {
    const tg_op *op;
    tg_dtype dtype; /* of the first input */
    bool names_dtype;
    tgh_shape batch;
    int64_t dim[TG_MAX_DIMS];
    bool has_attr[TG_MAX_ATTRS];
    tg_value attr[TG_MAX_ATTRS]; /* as in tg_problem */
    tgh_operand operand[TGH_OPERANDS];
    uint64_t seed;
    bool is_drawn; /* the check chose its sizes, not the op's author */
} tgh_case;

/* The axes of "...", then the named extents, under one index. */
enum { TGH_FIRST_DIM = TG_MAX_RANK, TGH_EXTENTS = TG_MAX_RANK + TG_MAX_DIMS };
static inline int64_t *tgh_extent(tgh_case *item, int extent) {
    return extent < TGH_FIRST_DIM ? &item->batch.extent[extent] : &item->dim[extent - TGH_FIRST_DIM];
}

/* The case's value of an attribute, or its default. */
static inline tg_value tgh_attr(const tgh_case *item, int attr) {
    return item->has_attr[attr] ? item->attr[attr] : item->op->attrs[attr].fallback;
}
/* The type that an operand has, whether the case names it or not. */
tg_dtype tgh_dtype(const tgh_case *item, int operand);
/* An operand's pattern, which may depend on the optional inputs that are there. */
const tg_pattern *tgh_case_pattern(const tgh_case *item, int operand);

/* Starts as {0}. */
typedef struct tgh_cases {
    tgh_case *at;
    size_t count, capacity;
} tgh_cases;

tg_status tgh_cases_add(tgh_cases *cases, const tgh_case *item);
void tgh_cases_free(tgh_cases *cases);

#endif
