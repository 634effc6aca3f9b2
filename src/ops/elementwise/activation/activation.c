/* relu, squared_relu, silu, tanh and gelu, forward and backward. One pair of kernels serves them all. */
#include "common/activations.h"
#include "common/family.h"

#include <string.h>

/* NAME_backward goes with NAME. */
static int kind_of(const tg_problem *p) {
    const char *name = p->op->name;
    return strstr(name, "squared") ? TGI_SQUARED_RELU
           : strstr(name, "relu")  ? TGI_RELU
           : strstr(name, "silu")  ? TGI_SILU
           : strstr(name, "tanh")  ? TGI_TANH
                                   : tgi_gelu_kind(p);
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int kind = kind_of(p);
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, exact_activation(kind, tg_get(x, i)));
}

static void backward_reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *x = p->in[1], *dx = p->out[0];
    int kind = kind_of(p);
    for (int64_t i = 0, count = tg_element_count(dx); i < count; i++)
        tg_set(dx, i, exact_activation_backward(kind, tg_get(grad, i), tg_get(x, i)));
}

TG_TILE_KERNEL(activation_forward);
TG_TILE_KERNEL(activation_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(
        planner, &activation_forward_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_const(kind_of(p))));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    return tg_plan_elementwise(planner, &activation_backward_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]),
                                       tg_arg_const(kind_of(p))));
}

/* Declares NAME and NAME_backward. `keys` go into their cases, and the other arguments into their schemas. */
#define ACTIVATION(name, formula, keys, ...)                                                                 \
    TG_OP(name, .doc = formula, .inputs = {{"x", "[...]", TG_FLOATS}},                                       \
          .outputs = {{"y", "[...]", .like = "x", .in_place = "x"}}, .reference = reference,                 \
          .backward = #name "_backward", .splits = "...", .independent = "...",                              \
          .cases = TG_LINES(TGI_ELEMENTWISE_CASES(keys)), .large_cases = TGI_LARGE_ELEMENTWISE_CASES,        \
          __VA_ARGS__);                                                                                      \
    TG_OP(name##_backward, .doc = "dx = grad * the slope of " #name " at x.",                                \
          .inputs = {{"grad", "[...]", TG_FLOATS}, {"x", "[...]", .like = "grad"}},                          \
          .outputs = {{"dx", "[...]", .like = "grad", .in_place = "grad x"}},                                \
          .reference = backward_reference, .splits = "...", .independent = "...",                            \
          .cases = TG_LINES(TGI_ELEMENTWISE_CASES(keys), "shape=33x264 x.data=wide,inf,nan " keys),          \
          .large_cases = TGI_LARGE_ELEMENTWISE_CASES, __VA_ARGS__);                                          \
    TG_TILE_IMPL(name, .plan = plan);                                                                        \
    TG_TILE_IMPL(name##_backward, .plan = plan_backward)

ACTIVATION(relu, "y = max(x, 0). NaN stays NaN.", "", );
ACTIVATION(squared_relu, "y = max(x, 0)^2. NaN stays NaN.", "", );
ACTIVATION(silu, "y = x / (1 + exp(-x)).", "", );
ACTIVATION(tanh, "y = tanh(x).", "", );
ACTIVATION(gelu, "y = x * P(X <= x) for a standard normal X.", "approximate=none,tanh",
           .attrs = {TGI_APPROXIMATE_ATTR});
