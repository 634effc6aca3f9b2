#include "wrong.h"

#include <math.h>

typedef enum fault {
    NONE,
    ZEROS_WHEN_WIDE,
    NO_MAXIMUM,
    FINITE_MINUS_INFINITY,
    NO_GUARD,
    PADDING,
    NO_EPS,
    NO_RSTD,
    NO_SHIFT,
    GRID_LIMIT
} fault;

static void softmax(const tg_problem *p, fault has) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t cols = tg_cols(x);
    for (int64_t row = 0; row < tg_rows(x); row++) {
        float top = has == FINITE_MINUS_INFINITY ? -1e30F : -INFINITY;
        for (int64_t col = 0; col < cols; col++)
            top = fmaxf(top, (float)tg_get_at(x, row, col));
        if (has == NO_MAXIMUM || (top == -INFINITY && has != NO_GUARD))
            top = 0;
        double total = has == PADDING && cols % 8 && cols > 200 ? expf(-top) : 0;
        for (int64_t col = 0; col < cols; col++)
            total += expf((float)tg_get_at(x, row, col) - top);
        float scale = total == 0 || (has == ZEROS_WHEN_WIDE && cols > 100000) ? 0 : 1 / (float)total;
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(y, row, col, expf((float)tg_get_at(x, row, col) - top) * scale);
    }
}

HOST_BACKEND(softmax, right_softmax, softmax(p, NONE));
HOST_BACKEND(softmax, zeros_when_wide, softmax(p, ZEROS_WHEN_WIDE));
HOST_BACKEND(softmax, subtracts_no_maximum, softmax(p, NO_MAXIMUM));
HOST_BACKEND(softmax, finite_minus_infinity, softmax(p, FINITE_MINUS_INFINITY));
HOST_BACKEND(softmax, nan_for_a_masked_row, softmax(p, NO_GUARD));
HOST_BACKEND(softmax, sums_its_padding, softmax(p, PADDING));

static void rms_norm(const tg_problem *p, fault has) {
    const tg_tensor *x = p->in[0], *weight = p->in[1], *y = p->out[0], *rstd = p->out[1];
    double eps = tg_attr_float(p, "eps"), shift = has == NO_SHIFT ? 0 : tg_attr_float(p, "weight_shift");
    if (has == NO_EPS && eps < 1e-3)
        eps = 0;
    int64_t cols = tg_cols(x), rows = has == GRID_LIMIT && tg_rows(x) > 65535 ? 65535 : tg_rows(x);
    for (int64_t row = 0; row < rows; row++) {
        double squares = 0;
        for (int64_t col = 0; col < cols; col++)
            squares += pow(tg_get_at(x, row, col), 2);
        float scale = 1 / sqrtf((float)(squares / (double)cols + eps));
        if (rstd && has != NO_RSTD)
            tg_set(rstd, row, scale);
        for (int64_t col = 0; col < cols; col++)
            tg_set_at(y, row, col,
                      tg_get_at(x, row, col) * scale * (weight ? tg_get(weight, col) + shift : 1));
    }
}

HOST_BACKEND(rms_norm, right_rms_norm, rms_norm(p, NONE));
HOST_BACKEND(rms_norm, drops_a_small_eps, rms_norm(p, NO_EPS));
HOST_BACKEND(rms_norm, forgets_an_output, rms_norm(p, NO_RSTD));
HOST_BACKEND(rms_norm, ignores_an_attribute, rms_norm(p, NO_SHIFT));
HOST_BACKEND(rms_norm, stops_at_65535_rows, rms_norm(p, GRID_LIMIT));
