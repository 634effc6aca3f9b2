#include "measure/bounds.h"

#include "base/text.h"
#include <float.h>
#include <math.h>
#include <string.h>
#include <tilegym/inspect.h>

enum { LONG_ROW = 32 };

static const struct {
    double roundoff, least_normal;
} FORMATS[TG_F64 + 1] = {
    [TG_F32] = {0x1p-24, FLT_MIN},  [TG_F16] = {0x1p-11, 0x1p-14},   [TG_BF16] = {0x1p-8, FLT_MIN},
    [TG_F8E4M3] = {0x1p-4, 0x1p-6}, [TG_F8E5M2] = {0x1p-3, 0x1p-14}, [TG_F64] = {0x1p-53, DBL_MIN}};

bool tgi_is_independent(const tg_op *op, const char *extent) { return tgi_has_word(op->independent, extent); }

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
    if (!tgi_is_float(dtype) || !isfinite(value))
        return 0;
    double power = fabs(value) > FORMATS[dtype].least_normal ? fabs(value) : FORMATS[dtype].least_normal;
    uint64_t bits;
    memcpy(&bits, &power, sizeof bits);
    bits &= UINT64_MAX << (DBL_MANT_DIG - 1); /* far quicker than ilogb and ldexp */
    memcpy(&power, &bits, sizeof bits);
    return FORMATS[dtype].roundoff * power;
}

bool tgi_accepts(tg_dtype dtype, double got, double want, double allowed) {
    if (got == want || (isnan(got) && isnan(want)))
        return true;
    if (!tgi_is_rounded(dtype))
        return false;
    if (isnan(got)) /* as e4m3 stores an infinity */
        return isnan(tgi_round(dtype, want));
    if (!isfinite(want))
        allowed = 0;
    if (fabs(got - want) <= allowed || got == tgi_round(dtype, want))
        return true;
    double low = tgi_round(dtype, want - allowed), high = tgi_round(dtype, want + allowed);
    return low <= got && got <= high;
}

/* Errors that lean one way, as those of a truncating sum do, average at most half of their worst. With 16-bit
 * inputs and outputs, those of f32 sums hardly show, and what does comes from roundings to 16 bits on the
 * way. These are independent, so a bound that holds for each of millions of answers lies many deviations out.
 * A tolerance that is tight for one or two roundings does not, so half of one rounding is always allowed. */
static double allowed_rms(tg_dtype input, tg_dtype dtype, double size, double allowed) {
    if (tg_dtype_size(input) != 2 || tg_dtype_size(dtype) != 2)
        return allowed / 2;
    return fmin(allowed / 2, fmax(allowed / 8, FORMATS[dtype].roundoff * size / 2));
}

/* The error is the least that there must have been before the last rounding. */
void tgi_count_error(tgi_errors *errors, tg_dtype dtype, double got, double want, double size,
                     double allowed) {
    if (!tgi_is_float(dtype) || !isfinite(got) || !isfinite(want))
        return;
    errors->count++;
    /* Below a power of two the values lie closer together. */
    double error =
        fabs(got - want) - tgi_half_spacing(dtype, fabs(want) < fabs(got) ? got * (1 - 0x1p-40) : got);
    if (error <= 0 || tgi_round(dtype, want) == got) /* fp8 saturates */
        return;
    double share = error / allowed_rms(errors->input, dtype, size, allowed);
    errors->squares += share * share;
    errors->worst = fmax(errors->worst, error / allowed);
}

/* A row's errors often have one cause, so a few rows can all be far off by chance. And one answer may take
 * the whole bound on the worst, which is up to 8 of this one. */
tgi_shares tgi_shares_of(const tgi_errors *errors) {
    if (errors->count == 0)
        return (tgi_shares){0};
    double count = (double)errors->count, chance = hypot(1 + 1 / sqrt((double)errors->rows), 8 / sqrt(count));
    return (tgi_shares){errors->worst, sqrt(errors->squares / count) / chance};
}
