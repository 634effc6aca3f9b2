#include "measure/bounds.h"

#include "base/text.h"
#include <float.h>
#include <math.h>
#include <tilegym/inspect.h>

enum { LONG_ROW = 32 };

bool tgi_is_independent(const tg_op *op, const char *extent) {
    const char *cursor = op->independent;
    for (tgi_word word; tgi_next_word(&cursor, &word);)
        if (tgi_word_is(word, extent))
            return true;
    return false;
}

tg_tolerance tgi_tolerance_of(const tg_problem *problem, int output) {
    const tg_op *op = problem->op;
    if (op->error)
        return op->error(problem, output);
    double terms = 1;
    for (int axis = 0; axis < problem->batch_rank && !tgi_is_independent(op, "..."); axis++)
        terms *= (double)problem->batch[axis];
    for (size_t dim = 0; tg_dim_name(op, dim); dim++)
        if (!tgi_is_independent(op, tg_dim_name(op, dim)))
            terms *= fmax(1, (double)problem->dim[dim]);
    return (tg_tolerance){.relative = tg_sum_error(terms)};
}

double tgi_root_mean_square(const double *values, int64_t count) {
    double squares = 0, finite = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            squares += values[i] * values[i];
            finite++;
        }
    }
    return finite > 0 ? sqrt(squares / finite) : 0;
}

bool tgi_is_short(const double *want, int64_t cols) {
    int64_t finite = 0;
    for (int64_t col = 0; col < cols && finite < LONG_ROW; col++)
        finite += isfinite(want[col]) != 0;
    return finite < LONG_ROW;
}

double tgi_row_size(const double *want, int64_t cols, double typical) {
    double own = cols < LONG_ROW ? 0 : tgi_root_mean_square(want, cols);
    return tgi_is_short(want, cols) ? fmax(own, typical) : own;
}

/* GPUs flush what is below FLT_MIN to zero. */
double tgi_allowed(tg_tolerance tolerance, double size) {
    return tolerance.relative * size + tolerance.absolute + FLT_MIN;
}

double tgi_half_spacing(tg_dtype dtype, double value) {
    static const struct {
        double roundoff, least_normal;
    } formats[TG_F64 + 1] = {
        [TG_F32] = {0x1p-24, FLT_MIN},  [TG_F16] = {0x1p-11, 0x1p-14},   [TG_BF16] = {0x1p-8, FLT_MIN},
        [TG_F8E4M3] = {0x1p-4, 0x1p-6}, [TG_F8E5M2] = {0x1p-3, 0x1p-14}, [TG_F64] = {0x1p-53, DBL_MIN}};
    if (!tgi_is_float(dtype) || !isfinite(value))
        return 0;
    return ldexp(formats[dtype].roundoff, ilogb(fmax(fabs(value), formats[dtype].least_normal)));
}

bool tgi_accepts(tg_dtype dtype, double got, double want, double allowed) {
    if (got == want || (isnan(got) && isnan(want)))
        return true;
    if (!tgi_is_float(dtype))
        return false;
    if (isinf(want))
        allowed = 0;
    if (fabs(got - want) <= allowed)
        return true;
    double low = tgi_round(dtype, want - allowed), high = tgi_round(dtype, want + allowed);
    return low <= got && got <= high;
}
