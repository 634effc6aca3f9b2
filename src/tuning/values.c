#include "tuning/values.h"

#include "base/error.h"
#include "dispatch/registry/registry.h"
#include "dispatch/tensor/tensor.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Data repeats after a prime number of elements, which no tile or row lines up with. */
enum { PERIOD = 100003, LONG_ROW = 32 };

/* The gap between neighbouring values, relative to them and at the least. Integers have none. */
static const tg_tolerance SPACING[TG_F64 + 1] = {
    [TG_F32] = {0x1p-23, FLT_MIN},  [TG_F16] = {0x1p-10, 0x1p-24},   [TG_BF16] = {0x1p-7, FLT_MIN},
    [TG_F8E4M3] = {0x1p-3, 0x1p-9}, [TG_F8E5M2] = {0x1p-2, 0x1p-16}, [TG_F64] = {0x1p-52, DBL_MIN},
};

static bool is_float(tg_dtype dtype) { return SPACING[dtype].relative > 0; }

void tgi_fill_at_random(const tg_tensor *tensor, uint64_t seed) {
    tgi_span span = tgi_span_of(tensor);
    int64_t size = (int64_t)tg_dtype_size(tensor->dtype), bytes = span.end - span.begin;
    int64_t drawn = bytes / size < PERIOD ? bytes / size : PERIOD, period = drawn * size;
    char *memory = (char *)tensor->data + span.begin;
    tg_tensor flat = tg_view(memory, tensor->dtype, TG_HOST, 1, &drawn);
    for (int64_t i = 0; i < drawn; i++) {
        seed = tgi_hash(seed, (uint64_t)i + 1);
        double unit = (double)(seed >> 11) * 0x1p-53;
        tg_set(&flat, i, is_float(tensor->dtype) ? (unit - 0.5) * sqrt(12) : floor(unit * 8));
    }
    for (int64_t done = period; done < bytes; done += period)
        memcpy(memory + done, memory, (size_t)(bytes - done < period ? bytes - done : period));
}

static bool is_independent(const tg_op *op, const char *extent) {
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
    for (size_t i = 0; tg_dim_name(op, i); i++)
        terms *= is_independent(op, tg_dim_name(op, i)) ? 1 : (double)problem->dim[i];
    for (int axis = 0; axis < problem->batch_rank && !is_independent(op, "..."); axis++)
        terms *= (double)problem->batch[axis];
    return (tg_tolerance){.relative = tg_sum_error(terms)};
}

static double root_mean_square(const tg_tensor *tensor, int64_t first_row, int64_t rows) {
    int64_t cols = tg_cols(tensor);
    double sum = 0;
    for (int64_t row = first_row; row < first_row + rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(tensor, row, col);
            sum += isfinite(value) ? value * value : 0;
        }
    }
    return sqrt(sum / (double)(rows * cols));
}

static bool is_near(tg_dtype dtype, double got, double right, double row_size, tg_tolerance tolerance) {
    if (got == right || (isnan(got) && isnan(right)))
        return true;
    double arithmetic = tolerance.relative * fmax(fabs(right), row_size) + tolerance.absolute;
    double rounding = SPACING[dtype].relative * fmax(fabs(right), fabs(got)) + SPACING[dtype].absolute;
    return is_float(dtype) && isfinite(got - right) && fabs(got - right) <= 2 * arithmetic + rounding;
}

tg_status tgi_compare_answers(const tg_tensor *got, const tg_tensor *right, tg_tolerance tolerance) {
    tgi_span span = tgi_span_of(right);
    if (memcmp((char *)got->data + span.begin, (char *)right->data + span.begin,
               (size_t)(span.end - span.begin)) == 0)
        return TG_OK; /* most configurations add in the same order */
    int64_t rows = tg_rows(right), cols = tg_cols(right);
    double whole_size = cols < LONG_ROW ? root_mean_square(right, 0, rows) : 0;
    for (int64_t row = 0; row < rows; row++) {
        double row_size = cols < LONG_ROW ? whole_size : root_mean_square(right, row, 1);
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(got, row, col), expected = tg_get_at(right, row, col);
            if (!is_near(right->dtype, value, expected, row_size, tolerance))
                return TGI_FAIL(TG_ERR_RUNTIME,
                                "row %lld, column %lld is %.9g, but the default configuration gives %.9g",
                                (long long)row, (long long)col, value, expected);
        }
    }
    return TG_OK;
}
