/* The activation functions in double, for references. */
#ifndef TILEGYM_OPS_COMMON_ACTIVATIONS_H
#define TILEGYM_OPS_COMMON_ACTIVATIONS_H

#include <math.h>

static inline double exact_relu(double x) { return x < 0 ? 0 : x; }
static inline double exact_silu(double x) { return x / (1 + exp(-x)); }
static inline double exact_gelu(double x) { return 0.5 * x * erfc(-x / sqrt(2)); }
static inline double exact_gelu_tanh(double x) {
    return 0.5 * x * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x)));
}

#endif
