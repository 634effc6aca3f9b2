/* Problem lines, such as "matmul dtype=bf16 M=127 N=33 K=65 trans_b=1", and the cases that they stand for.
 * docs/testing.md has the grammar. Like the library, the harness fails by a status and tg_last_error(). */
#ifndef TILEGYM_HARNESS_CASES_CASE_H
#define TILEGYM_HARNESS_CASES_CASE_H

#include <tilegym/inspect.h>

/* Inputs, then outputs, under one index. */
enum { TGH_FIRST_OUTPUT = TG_MAX_INPUTS, TGH_OPERANDS = TG_MAX_INPUTS + TG_MAX_OUTPUTS };
enum { TGH_LINE_SIZE = 2048 };

#define TGH_TRY(call)                                                                                        \
    do {                                                                                                     \
        tg_status tgh_status = (call);                                                                       \
        if (tgh_status != TG_OK)                                                                             \
            return tgh_status;                                                                               \
    } while (0)

/* NULL where the op has no such operand. */
static inline const tg_operand_spec *tgh_spec(const tg_op *op, int operand) {
    const tg_operand_spec *spec =
        operand < TGH_FIRST_OUTPUT ? &op->inputs[operand] : &op->outputs[operand - TGH_FIRST_OUTPUT];
    return spec->name ? spec : NULL;
}

static inline const tg_tensor *tgh_tensor(const tg_problem *problem, int operand) {
    return operand < TGH_FIRST_OUTPUT ? problem->in[operand] : problem->out[operand - TGH_FIRST_OUTPUT];
}

typedef enum tgh_layout {
    TGH_CONTIGUOUS,
    TGH_PADDED,     /* a gap after each row, and every row aligned */
    TGH_STRIDED,    /* every other element */
    TGH_MISALIGNED, /* contiguous, one element past a 16-byte boundary */
    TGH_PERMUTED,   /* the first axis is the fastest */
    TGH_REVERSED,   /* negative strides */
    TGH_FLIPPED,    /* the same, but for the last axis */
    TGH_GAPPED,     /* leading axes that cannot merge */
    TGH_FAR,        /* the outermost axis spans more than 2^31 elements */
    TGH_LAYOUTS,
} tgh_layout;

typedef enum tgh_data {
    TGH_NORMAL, /* bell-shaped around 0, with a deviation of 1 */
    TGH_SMALL,  /* the same over 1024 */
    TGH_WIDE,   /* times 32 */
    TGH_OFFSET, /* around a value far from 0 */
    TGH_MASKED, /* rows that are partly or wholly -inf */
    TGH_LOWEST, /* the same with the type's lowest finite value */
    TGH_INF,    /* a few infinities of either sign */
    TGH_NAN,    /* a few NaNs */
    TGH_DATA_KINDS,
} tgh_data;

extern const char *const tgh_layout_names[TGH_LAYOUTS];
extern const char *const tgh_data_names[TGH_DATA_KINDS];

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
    tgh_data data;
    tgh_shape shape;
} tgh_operand;

/* One problem, with all that it takes to make its operands again. A plain value. */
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
} tgh_case;

/* The type that an operand has, whether the case names it or not. */
tg_dtype tgh_dtype(const tgh_case *item, int operand);
/* The steps that the reference takes: the elements of all operands, or the multiply-adds if they are more. */
double tgh_work(const tg_problem *problem);

/* Starts as {0}. */
typedef struct tgh_cases {
    tgh_case *at;
    size_t count, capacity;
} tgh_cases;

tg_status tgh_cases_add(tgh_cases *cases, const tgh_case *item);
void tgh_cases_free(tgh_cases *cases);

/* Appends the cases of a line, whose comma lists multiply out. Each has passed the op's schema. Without
 * `dtype=`, the type is the first that the op takes. A bad line appends nothing. */
tg_status tgh_parse(const char *line, tgh_cases *cases);
/* The same for TG_LINES, which leave out the op's name. `lines` may be NULL. */
tg_status tgh_parse_lines(const tg_op *op, const char *const *lines, tgh_cases *cases);

/* Reads a whole number from 0 to `most`, and nothing else. */
tg_status tgh_parse_count(const char *text, uint64_t most, uint64_t *count);

/* The line that parses back to the case: `puts(tgh_format(c).text)`. */
typedef struct tgh_line {
    char text[TGH_LINE_SIZE];
} tgh_line;
tgh_line tgh_format(const tgh_case *item);

/* Appends each case in its type if it names one, and else in every type that the schema allows it. */
tg_status tgh_in_every_type(const tgh_cases *given, tgh_cases *cases);
/* Appends all that the generated tests run for an op; with `large`, also the cases past 2^31 elements. */
tg_status tgh_test_cases(const tg_op *op, bool large, tgh_cases *cases);
/* Appends the problems of the op's TG_BENCHMARKs, from every table. */
tg_status tgh_benchmark_cases(const tg_op *op, tgh_cases *cases);

#endif
