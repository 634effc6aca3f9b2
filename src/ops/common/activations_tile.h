// The activation functions on tiles.
#pragma once
#include "common/activation_kinds_tile.h"
#include <tilegym/tile/tile.h>

namespace activation {
using namespace tile;

constexpr float LOG2_E = 1.44269504f;

template <class X> TILE_FN X relu(const X &x) { return select(x < 0.0f, 0.0f, x); } // max() would drop NaN
template <class X> TILE_FN X sigmoid(const X &x) { return 1.0f / (1.0f + exp(-x)); }
template <class X> TILE_FN X silu(const X &x) { return x * sigmoid(x); }

template <class X> TILE_FN X gelu(const X &x) { return x * normal_cdf(x); }

// (1 + tanh(u)) / 2 is sigmoid(2u), which costs less and does not cancel.
constexpr float GELU_SLOPE = 1.59576912f, GELU_CUBIC = GELU_SLOPE * 0.044715f;
template <class X> TILE_FN X tanh_cdf(const X &x) {
    return 1.0f / (1.0f + exp2(x * (x * x * (-GELU_CUBIC * LOG2_E) - GELU_SLOPE * LOG2_E)));
}
template <class X> TILE_FN X gelu_tanh(const X &x) { return x * tanh_cdf(x); }

template <class X> TILE_FN X activate(Const kind, const X &x) {
    TILE_IF (kind == TGI_RELU)
        return relu(x);
    TILE_IF (kind == TGI_GELU)
        return gelu(x);
    TILE_IF (kind == TGI_GELU_TANH)
        return gelu_tanh(x);
    TILE_IF (kind == TGI_SILU)
        return silu(x);
    TILE_IF (kind == TGI_TANH)
        return tanh(x);
    TILE_IF (kind == TGI_SQUARED_RELU)
        return relu(x) * relu(x);
    return x;
}

// sigmoid(x), and its slope sigmoid(x) * (1 - sigmoid(x)) in a form that does not cancel.
template <class X> struct Sigmoid { X value, slope; };
template <class X> TILE_FN Sigmoid<X> sigmoid_with_slope(const X &x) {
    X decay = exp(-abs(x)), greater = 1.0f / (1.0f + decay), lesser = decay * greater;
    return {select(x < 0.0f, lesser, greater), lesser * greater};
}

// On cuda, tanh(x) takes the same exponential and reciprocal, which are then found once.
template <class X> TILE_FN X tanh_slope(const X &x) {
    X decay = exp2(abs(x) * (-2 * LOG2_E)), share = 1.0f / (1.0f + decay);
    return decay * share * share * 4.0f;
}

// `grad` times the function's slope at x.
template <class X> TILE_FN X activate_backward(int kind, const X &grad, const X &x) {
    if (kind == TGI_RELU)
        return select(x <= 0.0f, 0.0f, grad);
    if (kind == TGI_GELU)
        return grad * (normal_cdf(x) + x * 0.398942280f * exp2(x * x * (-0.5f * LOG2_E)));
    if (kind == TGI_GELU_TANH) {
        // The slope is 0 or 1 long before 100, and an infinite square would make it NaN.
        X square = min(x * x, 1e4f), inner = x * (GELU_SLOPE + GELU_CUBIC * square);
        auto cdf = sigmoid_with_slope(inner);
        return grad * (cdf.value + x * cdf.slope * (GELU_SLOPE + 3 * GELU_CUBIC * square));
    }
    if (kind == TGI_SILU) {
        auto gate = sigmoid_with_slope(x);
        return grad * (gate.value + x * gate.slope);
    }
    if (kind == TGI_TANH)
        return grad * tanh_slope(x);
    if (kind == TGI_SQUARED_RELU)
        return select(x <= 0.0f, 0.0f, grad * x * 2.0f);
    return grad;
}

} // namespace activation
