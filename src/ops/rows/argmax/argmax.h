/* argmax of one row, for references. */
#ifndef TILEGYM_OPS_ARGMAX_H
#define TILEGYM_OPS_ARGMAX_H

#include <math.h>
#include <tilegym/op.h>

static inline int64_t exact_argmax(const tg_tensor *x, int64_t row) {
    int64_t index = 0;
    double best = -INFINITY;
    for (int64_t col = 0, cols = tg_cols(x); col < cols && !isnan(best); col++) {
        double value = tg_get_at(x, row, col);
        if (value > best || isnan(value)) {
            best = value;
            index = col;
        }
    }
    return index;
}

#endif
