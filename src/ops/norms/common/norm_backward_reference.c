#include "norms/common/norm_backward.h"

enum { STRIP = 64 };

static double mean_of(const tgi_norm_gradients *t, int64_t row) { return t->mean ? tg_get(t->mean, row) : 0; }

/* Takes a strip of columns, since single ones would crawl through the cache. */
static void sum_columns(const tgi_norm_gradients *t, int64_t first, int64_t count) {
    double dweight[STRIP] = {0}, dbias[STRIP] = {0};
    for (int64_t row = 0, rows = tg_rows(t->x); row < rows; row++) {
        double mean = mean_of(t, row), rstd = tg_get(t->rstd, row);
        for (int64_t i = 0; i < count; i++) {
            double grad = tg_get_at(t->grad, row, first + i);
            dweight[i] += grad * (tg_get_at(t->x, row, first + i) - mean) * rstd;
            dbias[i] += grad;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        if (t->dweight)
            tg_set(t->dweight, first + i, dweight[i]);
        if (t->dbias)
            tg_set(t->dbias, first + i, dbias[i]);
    }
}

static double weighted_grad(const tgi_norm_gradients *t, double weight_shift, int64_t row, int64_t col) {
    return tg_get_at(t->grad, row, col) * (t->weight ? tg_get(t->weight, col) + weight_shift : 1);
}

static void write_row(const tgi_norm_gradients *t, double weight_shift, int64_t row) {
    int64_t cols = tg_cols(t->x);
    double mean = mean_of(t, row), rstd = tg_get(t->rstd, row), along = 0, level = 0;
    for (int64_t col = 0; col < cols; col++) {
        double grad = weighted_grad(t, weight_shift, row, col);
        along += grad * (tg_get_at(t->x, row, col) - mean) * rstd;
        level += t->mean ? grad : 0;
    }
    for (int64_t col = 0; col < cols; col++) {
        double normal = (tg_get_at(t->x, row, col) - mean) * rstd;
        double dx =
            rstd * (weighted_grad(t, weight_shift, row, col) - (level + normal * along) / (double)cols);
        tg_set_at(t->dx, row, col, dx + (t->grad_x ? tg_get_at(t->grad_x, row, col) : 0));
    }
}

/* dx comes last, since it may lie over an input. */
void tgi_norm_backward_reference(const tg_problem *problem, tgi_norm_gradients operands) {
    int64_t rows = tg_rows(operands.x), cols = tg_cols(operands.x);
    for (int64_t first = 0; first < cols && (operands.dweight || operands.dbias); first += STRIP)
        sum_columns(&operands, first, cols - first < STRIP ? cols - first : STRIP);
    double weight_shift = tg_attr_float(problem, "weight_shift");
    for (int64_t row = 0; row < rows; row++)
        write_row(&operands, weight_shift, row);
}

/* layer_norm takes each row's mean off the gradient. If that is large, its rounding shows in what is left. */
static double largest_level(const tgi_norm_gradients *t, double weight_shift) {
    double largest = 0;
    for (int64_t row = 0, rows = tg_rows(t->x), cols = tg_cols(t->x); t->mean && row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; col < cols; col++)
            total += weighted_grad(t, weight_shift, row, col);
        double level = fabs(total / (double)cols * tg_get(t->rstd, row));
        largest = isfinite(level) ? fmax(largest, level) : largest;
    }
    return largest;
}

tg_tolerance tgi_norm_backward_error(const tg_problem *problem, tgi_norm_gradients operands, int output) {
    if (output > 0)
        return (tg_tolerance){.relative = tg_sum_error((double)tg_rows(operands.x))};
    return (tg_tolerance){tg_sum_error((double)tg_cols(operands.x)),
                          0x1p-22 * largest_level(&operands, tg_attr_float(problem, "weight_shift"))};
}
