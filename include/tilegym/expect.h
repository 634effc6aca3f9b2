/* The checks behind <tilegym/test.h>, for use with any test framework. They are in the harness library. */
#ifndef TILEGYM_EXPECT_H
#define TILEGYM_EXPECT_H

#include <tilegym/tilegym.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Unless a check has passed, tg_last_error() says why. */
typedef enum tg_test_outcome { TG_TEST_PASSED = 0, TG_TEST_FAILED = 1, TG_TEST_SKIPPED = 2 } tg_test_outcome;
typedef enum tg_test_part { TG_TEST_HOST = 1, TG_TEST_GPU = 2, TG_TEST_COMPILE = 4 } tg_test_part;

/* Runs the cases in child processes, and explains failures on stderr. Call it before the process has used
 * CUDA or OpenMP, neither of which survives a fork. TILEGYM_TEST_ALL=1 adds the large cases and compiles
 * every variant. */
TG_API tg_test_outcome tg_test_op(const char *op, tg_test_part part);

/* An operand's elements in row-major order. Too few repeat until it is full. */
typedef struct tg_values {
    const double *at;
    size_t count;
} tg_values;
#define TG_VALUES(...)                                                                                       \
    { (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double) }

typedef struct tg_known_answer {
    const char *line;              /* a problem line; without dtype=, it runs in every type */
    tg_values in[TG_MAX_INPUTS];   /* one left out is random */
    tg_values out[TG_MAX_OUTPUTS]; /* one left out is not compared */
    double tolerance;              /* absolute, beyond the output's rounding; 0 asks for exactly that */
    uint64_t reserved[4];
} tg_known_answer;

TG_API tg_test_outcome tg_test_known_answer(const tg_known_answer *answer);

#ifdef __cplusplus
}
#endif
#endif
