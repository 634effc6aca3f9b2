/* swiglu, silu_and_mul and geglu, forward and backward. All are f(gate) * up; they differ in f, and in where
 * the two operands lie. */
#include "common/activations.h"
#include "common/family.h"

#include <string.h>

typedef struct pair {
    tg_tensor gate, up;
} pair;

static bool is_geglu(const tg_problem *p) { return strstr(p->op->name, "geglu") != NULL; }
static int kind_of(const tg_problem *p) {
    static const int chosen[] = {TGI_SILU, TGI_GELU, TGI_GELU_TANH};
    return is_geglu(p) ? tgi_gelu_kind(p) : chosen[tg_attr_int(p, "activation")];
}

/* Only swiglu has the multipliers. */
static double multiplier(const tg_problem *p, const char *name) {
    return tg_attr_given(p, name) ? tg_attr_float(p, name) : 1;
}
static bool is_scaled(const tg_problem *p) {
    return multiplier(p, "gate_scale") != 1 || multiplier(p, "scale") != 1;
}
#define MULTIPLIERS(p) tg_arg_float(multiplier(p, "gate_scale")), tg_arg_float(multiplier(p, "scale"))

/* Two operands in a row, or the halves of one if no other follows it. */
static pair pair_at(const tg_problem *p, const tg_tensor *const *operands) {
    if (operands[1])
        return (pair){*operands[0], *operands[1]};
    int64_t half = tg_cols(operands[0]) / 2;
    tg_tensor first = tg_narrow(operands[0], -1, 0, half), second = tg_narrow(operands[0], -1, half, half);
    return is_geglu(p) ? (pair){second, first} : (pair){first, second};
}

static void reference(const tg_problem *p) {
    pair x = pair_at(p, p->in);
    int kind = kind_of(p);
    double gate_scale = multiplier(p, "gate_scale"), scale = multiplier(p, "scale");
    for (int64_t i = 0, count = tg_element_count(p->out[0]); i < count; i++)
        tg_set(p->out[0], i,
               exact_activation(kind, tg_get(&x.gate, i) * gate_scale) * tg_get(&x.up, i) * scale);
}

static void backward_reference(const tg_problem *p) {
    pair x = pair_at(p, p->in + 1), dx = pair_at(p, p->out);
    int kind = kind_of(p);
    double gate_scale = multiplier(p, "gate_scale"), scale = multiplier(p, "scale");
    for (int64_t i = 0, count = tg_element_count(p->in[0]); i < count; i++) {
        double grad = tg_get(p->in[0], i), gate = tg_get(&x.gate, i) * gate_scale,
               up = tg_get(&x.up, i) * scale;
        if (p->out[2])
            tg_set(p->out[2], i, exact_activation(kind, gate) * up);
        tg_set(&dx.gate, i, exact_activation_backward(kind, grad * up, gate) * gate_scale);
        tg_set(&dx.up, i, grad * exact_activation(kind, gate) * scale);
    }
}

TG_TILE_KERNEL(gated);
TG_TILE_KERNEL(scaled_gated);
TG_TILE_KERNEL(gated_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    pair x = pair_at(p, p->in);
    if (is_scaled(p))
        return tg_plan_elementwise(planner, &scaled_gated_kernel,
                                   TG_ARGS(tg_arg_view(&x.gate), tg_arg_view(&x.up), tg_arg_view(p->out[0]),
                                           tg_arg_const(kind_of(p)), MULTIPLIERS(p)));
    return tg_plan_elementwise(
        planner, &gated_kernel,
        TG_ARGS(tg_arg_view(&x.gate), tg_arg_view(&x.up), tg_arg_view(p->out[0]), tg_arg_const(kind_of(p))));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    pair x = pair_at(p, p->in + 1), dx = pair_at(p, p->out);
    return tg_plan_elementwise(planner, &gated_backward_kernel,
                               TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(&x.gate), tg_arg_view(&x.up),
                                       tg_arg_view(&dx.gate), tg_arg_view(&dx.up), tg_arg_view(p->out[2]),
                                       tg_arg_const(kind_of(p)), tg_arg_const(is_scaled(p)), MULTIPLIERS(p)));
}

// clang-format off
#define SWIGLU_ATTRS \
    {"activation", TG_ATTR_STR, .choices = "silu gelu gelu_tanh", .doc = "What gate goes through."}, \
    {"gate_scale", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "Multiplies gate first."}, \
    {"scale", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "Multiplies the result."}
// clang-format on

TG_OP(swiglu, .doc = "y = silu(gate * gate_scale) * up * scale, or the same with another activation.",
      .inputs = {{"gate", "[...]", TG_FLOATS}, {"up", "[...]", .like = "gate"}},
      .outputs = {{"y", "[...]", .like = "gate", .in_place = "gate up"}}, .attrs = {SWIGLU_ATTRS},
      .reference = reference, .backward = "swiglu_backward", .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ELEMENTWISE_CASES(""), "dtype=bf16 shape=264 activation=gelu_tanh",
                        "dtype=f32 shape=264 gate_scale=0.7 scale=-3"),
      .large_cases = TG_LINES("dtype=bf16 shape=58255x36864"), .added = "activation gate_scale scale");
TG_TILE_IMPL(swiglu, .plan = plan);

TG_OP(
    swiglu_backward,
    .doc = "The gradients of swiglu's inputs. y is swiglu's output again, for a caller that has not kept it.",
    .inputs = {{"grad", "[...]", TG_FLOATS},
               {"gate", "[...]", .like = "grad"},
               {"up", "[...]", .like = "grad"}},
    .outputs = {{"dgate", "[...]", .like = "grad", .in_place = "grad gate"},
                {"dup", "[...]", .like = "grad", .in_place = "grad up"},
                {"y", "[...]", .like = "grad", .optional = true}},
    .attrs = {SWIGLU_ATTRS}, .reference = backward_reference, .splits = "...", .independent = "...",
    .cases = TG_LINES(TGI_ELEMENTWISE_CASES(""), "shape=33x264 gate.data=wide y=1",
                      "dtype=bf16 shape=264 activation=gelu_tanh",
                      "dtype=f32 shape=264 gate_scale=0.7 scale=-3 y=1"),
    .large_cases = TGI_LARGE_ELEMENTWISE_CASES, .added = "y activation gate_scale scale");
TG_TILE_IMPL(swiglu_backward, .plan = plan_backward);

/* Declares NAME and NAME_backward. `keys` go into their cases, and the other arguments into their schemas. */
#define ON_HALVES(name, formula, keys, ...)                                                                  \
    TG_OP(name, .doc = formula, .inputs = {{"x", "[..., 2N]", TG_FLOATS}},                                   \
          .outputs = {{"y", "[..., N]", .like = "x"}}, .reference = reference,                               \
          .backward = #name "_backward", .splits = "...", ON_HALVES_TESTS(keys), __VA_ARGS__);               \
    TG_OP(name##_backward, .doc = "The gradient of " #name "'s input.",                                      \
          .inputs = {{"grad", "[..., N]", TG_FLOATS}, {"x", "[..., 2N]", .like = "grad"}},                   \
          .outputs = {{"dx", "[..., 2N]", .like = "grad", .in_place = "x"}},                                 \
          .reference = backward_reference, .splits = "...", ON_HALVES_TESTS(keys), __VA_ARGS__);             \
    TG_TILE_IMPL(name, .plan = plan);                                                                        \
    TG_TILE_IMPL(name##_backward, .plan = plan_backward)
#define ON_HALVES_TESTS(keys)                                                                                \
    .independent = "...", .error = tgi_elementwise_error,                                                    \
    .cases = TG_LINES("batch=21 N=1,12,255,264,342 " keys, "batch=2x3 N=2056 " keys),                        \
    .large_cases = TG_LINES("dtype=bf16 batch=58255 N=18440")

ON_HALVES(silu_and_mul, "y = silu(the first half of x's last axis) * the second half.", "", );
ON_HALVES(geglu, "y = the first half of x's last axis * gelu(the second half).", "approximate=none,tanh",
          .attrs = {TGI_APPROXIMATE_ATTR});
