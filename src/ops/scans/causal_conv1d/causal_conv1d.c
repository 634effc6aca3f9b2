#include "common/activations.h"
#include "common/family.h"
#include "scans/causal_conv1d/spans.h"

#include <tilegym/attention.h>

enum { WIDEST = 4 };

static tg_status check(const tg_problem *p) {
    long long width = tg_dim(p, "W");
    if (width < 1 || width > WIDEST)
        return tg_fail(TG_ERR_SHAPE, "weight has W = %lld taps; expected 1 to %d", width, WIDEST);
    return TG_OK;
}

/* One channel of one sequence. */
typedef struct line {
    const tg_tensor *const *in;
    int64_t sequence, channel, length, width;
} line;

/* The lines are numbered channel by channel. */
static line line_of(const tg_tensor *const *in, int64_t number) {
    const tg_tensor *x = in[TGI_CONV_X];
    return (line){in, number % x->shape[0], number / x->shape[0], x->shape[1], tg_cols(in[TGI_CONV_WEIGHT])};
}

static double input_at(const line *l, int64_t t) {
    const tg_tensor *state = l->in[TGI_CONV_STATE];
    if (t >= 0)
        return tg_get_at(l->in[TGI_CONV_X], l->sequence * l->length + t, l->channel);
    return state ? tg_get_at(state, (l->sequence + 1) * (l->width - 1) + t, l->channel) : 0;
}

static double tap_of(const line *l, int64_t tap) {
    return tg_get_at(l->in[TGI_CONV_WEIGHT], l->channel, tap);
}

static double filtered(const line *l, int64_t t) {
    double sum = l->in[TGI_CONV_BIAS] ? tg_get(l->in[TGI_CONV_BIAS], l->channel) : 0;
    for (int64_t tap = 0; tap < l->width; tap++)
        sum += tap_of(l, tap) * input_at(l, t + tap - (l->width - 1));
    return sum;
}

static void reference(const tg_problem *p) {
    int kind = tgi_conv_activation(p);
    for (int64_t number = 0; number < tg_dim(p, "B") * tg_dim(p, "C"); number++) {
        line l = line_of(p->in, number);
        for (int64_t t = 0; t < l.length; t++)
            tg_set_at(p->out[0], l.sequence * l.length + t, l.channel,
                      exact_activation(kind, filtered(&l, t)));
        for (int64_t n = 0, kept = l.width - 1; p->out[1] && n < kept; n++)
            tg_set_at(p->out[1], l.sequence * kept + n, l.channel, input_at(&l, l.length - kept + n));
    }
}

/* Adds the line's terms to the gradients of its taps, and after them of its bias. */
static void backward_line(const tg_problem *p, const line *l, double *sums) {
    double slopes[WIDEST] = {0}; /* of token t, and those after it */
    int kind = tgi_conv_activation(p);
    for (int64_t t = l->length - 1; t >= 0; t--) {
        int64_t row = l->sequence * l->length + t;
        for (int n = WIDEST - 1; n > 0; n--)
            slopes[n] = slopes[n - 1];
        slopes[0] = exact_activation_backward(kind, tg_get_at(p->in[0], row, l->channel), filtered(l, t));
        double dx = 0;
        for (int64_t tap = 0; tap < l->width; tap++) {
            dx += tap_of(l, tap) * slopes[l->width - 1 - tap];
            sums[tap] += slopes[0] * input_at(l, t + tap - (l->width - 1));
        }
        sums[WIDEST] += slopes[0];
        tg_set_at(p->out[0], row, l->channel, dx);
    }
}

static void backward_reference(const tg_problem *p) {
    for (int64_t channel = 0, count = tg_dim(p, "B"); channel < tg_dim(p, "C"); channel++) {
        double sums[WIDEST + 1] = {0};
        for (int64_t sequence = 0; sequence < count; sequence++) {
            line l = line_of(p->in + 1, channel * count + sequence);
            backward_line(p, &l, sums);
        }
        for (int64_t tap = 0; p->out[1] && tap < tg_dim(p, "W"); tap++)
            tg_set_at(p->out[1], channel, tap, sums[tap]);
        if (p->out[2])
            tg_set(p->out[2], channel, sums[WIDEST]);
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    bool sums_tokens = output > 0 && p->op->backward == NULL;
    return (tg_tolerance){.relative = tg_sum_error(sums_tokens ? (double)tg_rows(p->in[0]) : WIDEST)};
}

// clang-format off
#define OPERANDS \
    {"weight", "[C, W]", TG_TYPE(TG_F32), "x"}, \
    {"bias", "[C]", TG_TYPE(TG_F32), "x", .optional = true}, \
    {"initial_state", "[B, W-1, C]", .like = "x", .optional = true}
#define ACTIVATION {"activation", TG_ATTR_STR, .choices = "none silu", .doc = "Applied last."}
// clang-format on
#define CASES(keys)                                                                                          \
    TG_LINES("B=2 T=67 C=24 W=4 activation=silu bias=1 initial_state=1" keys,                                \
             "dtype=f32 B=3 T=1 C=515 W=1,2,3 initial_state=1" keys,                                         \
             "dtype=bf16 B=1 T=9 C=5 W=3 weight.dtype=f32")

TG_OP(causal_conv1d,
      .doc =
          "y[t] = bias + the sum over w of weight[w] * x[t - (W - 1) + w], in each of C channels by itself. "
          "initial_state holds the W - 1 tokens before the first, which are otherwise zeros, and "
          "final_state the last W - 1. W is 1 to 4.",
      .inputs = {{"x", "[B, T, C]", TG_FLOATS}, OPERANDS},
      .outputs = {{"y", "[B, T, C]", .like = "x"},
                  {"final_state", "[B, W-1, C]", .like = "x", .optional = true, .in_place = "initial_state"}},
      .attrs = {ACTIVATION}, .check = check, .reference = reference, .backward = "causal_conv1d_backward",
      .splits = "B C", .independent = "B C", .error = error, .cases = CASES(" final_state=1"),
      .large_cases = TG_LINES("dtype=bf16 B=33 T=8192 C=8192 W=4"));

TG_OP(causal_conv1d_backward, .doc = "The gradients of causal_conv1d's x, weight and bias.",
      .inputs = {{"grad", "[B, T, C]", TG_FLOATS}, {"x", "[B, T, C]", .like = "grad"}, OPERANDS},
      .outputs = {{"dx", "[B, T, C]", .like = "grad"},
                  {"dweight", "[C, W]", TG_TYPE(TG_F32), "weight", .optional = true},
                  {"dbias", "[C]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {ACTIVATION}, .check = check, .reference = backward_reference, .splits = "B C",
      .independent = "C", .error = error, .cases = CASES(" dweight=1 dbias=1"));

TG_TILE_IMPL(causal_conv1d, .plan = tgi_plan_causal_conv1d);
TG_TILE_IMPL(causal_conv1d_backward, .plan = tgi_plan_causal_conv1d_backward);
