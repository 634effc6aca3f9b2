/* How far an answer may lie from the right one. docs/testing.md states the rules. */
#ifndef TILEGYM_MEASURE_BOUNDS_H
#define TILEGYM_MEASURE_BOUNDS_H

#include "measure/data.h"

/* Whether the op's .independent names the extent, which may be "...". */
bool tgi_is_independent(const tg_op *op, const char *extent);
/* The op's, or the default that <tilegym/op.h> states. */
tg_tolerance tgi_tolerance_of(const tg_problem *problem, int output);

/* Of the finite values; 0 if there is none. */
double tgi_root_mean_square(const double *values, int64_t count);
/* Whether a row has too few finite answers to tell their size. */
bool tgi_is_short(const double *want, int64_t cols);
/* The least size of any answer in a row. `typical` is the root mean square of the whole output. */
double tgi_row_size(const double *want, int64_t cols, double typical);
/* The error that an answer of that size may have before it is rounded. */
double tgi_allowed(tg_tolerance tolerance, double size);

/* The most that rounding to the type moves a value of about this size. 0 for integers. */
double tgi_half_spacing(tg_dtype dtype, double value);
/* Whether a value within `allowed` of `want` rounds to `got`. NaN matches only NaN, and integers are exact.
 */
bool tgi_accepts(tg_dtype dtype, double got, double want, double allowed);

/* How much of each bound some answers take. Above 1 they fail. */
typedef struct tgi_shares {
    double worst, rms;
} tgi_shares;

/* The errors of one output. */
typedef struct tgi_errors {
    tg_dtype input; /* the type of the op's first input; the rest starts as zero */
    double worst, squares;
    int64_t count, rows;
} tgi_errors;

/* Counts an answer that tgi_accepts. The caller counts the rows. */
void tgi_count_error(tgi_errors *errors, tg_dtype dtype, double got, double want, double size,
                     double allowed);
tgi_shares tgi_shares_of(const tgi_errors *errors);

#endif
