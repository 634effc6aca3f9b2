/* The activation functions in double, for references. */
#ifndef TILEGYM_OPS_COMMON_ACTIVATIONS_H
#define TILEGYM_OPS_COMMON_ACTIVATIONS_H

#include "common/activation_kinds_tile.h"

#include <math.h>
#include <tilegym/op.h>

static inline double exact_relu(double x) { return x < 0 ? 0 : x; }
static inline double exact_silu(double x) { return x / (1 + exp(-x)); }
static inline double exact_gelu(double x) { return 0.5 * x * erfc(-x / sqrt(2)); }
static inline double exact_gelu_tanh(double x) {
    return 0.5 * x * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x)));
}

static inline double exact_activation(int kind, double x) {
    switch (kind) {
    case TGI_RELU:
        return exact_relu(x);
    case TGI_GELU:
        return exact_gelu(x);
    case TGI_GELU_TANH:
        return exact_gelu_tanh(x);
    case TGI_SILU:
        return exact_silu(x);
    case TGI_TANH:
        return tanh(x);
    case TGI_SQUARED_RELU:
        return exact_relu(x) * exact_relu(x);
    default:
        return x;
    }
}

/* `grad` times the function's slope at x. */
static inline double exact_activation_backward(int kind, double grad, double x) {
    double pi = acos(-1);
    switch (kind) {
    case TGI_RELU:
        return x <= 0 ? 0 : grad;
    case TGI_GELU:
        return grad * (0.5 * erfc(-x / sqrt(2)) + x * exp(-x * x / 2) / sqrt(2 * pi));
    case TGI_GELU_TANH: {
        double inner = sqrt(2 / pi) * (x + 0.044715 * x * x * x);
        double inner_slope = sqrt(2 / pi) * (1 + 3 * 0.044715 * x * x);
        return grad * 0.5 * (1 + tanh(inner) + x * inner_slope / cosh(inner) / cosh(inner));
    }
    case TGI_SILU:
        return grad * (1 + x / (1 + exp(x))) / (1 + exp(-x));
    case TGI_TANH:
        return grad / cosh(x) / cosh(x);
    case TGI_SQUARED_RELU:
        return x <= 0 ? 0 : grad * 2 * x;
    default:
        return grad;
    }
}

#define TGI_APPROXIMATE_ATTR                                                                                 \
    { "approximate", TG_ATTR_STR, .choices = "none tanh", .doc = "The exact gelu, or its tanh form." }

static inline int tgi_gelu_kind(const tg_problem *p) {
    return tg_attr_int(p, "approximate") ? TGI_GELU_TANH : TGI_GELU;
}

#endif
