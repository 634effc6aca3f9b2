#ifndef TILEGYM_OPS_MATMUL_BACKWARD_CANCELLING_H
#define TILEGYM_OPS_MATMUL_BACKWARD_CANCELLING_H

#include <math.h>
#include <tilegym/attention.h>

/* The tolerance of sums of products of `grad` and `other`. Where grad is nearly constant, a whole row of them
 * can cancel, so part of it follows the size of the terms. A typical element is a quarter of the largest. */
static inline tg_tolerance tgi_cancelling_error(const tg_tensor *grad, const tg_tensor *other,
                                                int64_t terms) {
    double typical_sum = sqrt((double)terms) * tg_largest(grad) * (other ? tg_largest(other) : 1) / 16;
    return (tg_tolerance){tg_mma_error((double)terms), tg_sum_error((double)terms) * typical_sum};
}

#endif
