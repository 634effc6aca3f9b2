/* The first pass of softmax and its kin in double, for references. */
#ifndef TILEGYM_OPS_COMMON_EXPONENTIALS_H
#define TILEGYM_OPS_COMMON_EXPONENTIALS_H

#include <math.h>
#include <tilegym/op.h>

/* A row's sum of exp(x - shift). The shift is its maximum, or 0 if it is all -inf. */
typedef struct tgi_exponentials {
    double shift, total;
} tgi_exponentials;

static inline tgi_exponentials exact_exponentials(const tg_tensor *x, int64_t row) {
    int64_t cols = tg_cols(x);
    double top = -INFINITY;
    for (int64_t col = 0; col < cols; col++)
        top = fmax(top, tg_get_at(x, row, col));
    tgi_exponentials sum = {.shift = top == -INFINITY ? 0 : top};
    for (int64_t col = 0; col < cols; col++)
        sum.total += exp(tg_get_at(x, row, col) - sum.shift);
    return sum;
}

#endif
