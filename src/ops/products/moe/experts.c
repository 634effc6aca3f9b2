#include "products/moe/experts.h"

#include "common/activations.h"
#include "common/family.h"
#include "products/moe/gating_kinds_tile.h"

#include <stdlib.h>
#include <string.h>
#include <tilegym/attention.h>

enum { NO_EXPERT = -1, GPT_OSS_LIMIT = 7 };

tgi_gating tgi_gating_of(const tg_problem *p) {
    static const int kinds[] = {TGI_SILU, TGI_GELU, TGI_GELU_TANH, TGI_RELU, TGI_GPT_OSS};
    return (tgi_gating){kinds[tg_attr_int(p, "activation")],
                        tg_attr_given(p, "limit") ? tg_attr_float(p, "limit") : GPT_OSS_LIMIT,
                        tg_attr_int(p, "alternating")};
}

tg_status tgi_check_gating(const tg_problem *p) {
    if (tg_attr_given(p, "limit") && tgi_gating_of(p).kind != TGI_GPT_OSS)
        return tg_fail(TG_ERR_ARGUMENT, "limit counts only with activation=gpt_oss");
    return TG_OK;
}

const tg_tensor *tgi_expert_bias(const tg_problem *p, tgi_matrix matrix) {
    int first = 0;
    while (strcmp(p->op->inputs[first].name, "gate_up_bias") != 0)
        first++;
    return p->in[first + (int)matrix];
}

tg_tensor tgi_gating_part(tgi_gating gating, const tg_tensor *both, int axis, int part) {
    int64_t units = both->shape[axis] / 2;
    tg_tensor own = tg_narrow(both, axis, units ? tgi_gating_row(gating, units, 0, part) : 0, units);
    own.stride[axis] *= gating.alternates ? 2 : 1;
    return own;
}

double tgi_gate_factor(tgi_gating gating, double gate) {
    if (gating.kind != TGI_GPT_OSS)
        return exact_activation(gating.kind, gate);
    return exact_silu(TGI_GPT_OSS_SLOPE * (gate > gating.limit ? gating.limit : gate)) / TGI_GPT_OSS_SLOPE;
}

double tgi_up_factor(tgi_gating gating, double up) {
    return gating.kind != TGI_GPT_OSS ? up : 1 + (fabs(up) > gating.limit ? copysign(gating.limit, up) : up);
}

static double project(const tg_problem *p, const tgi_exact_experts *experts, tgi_matrix matrix, int64_t row,
                      const double *input, int64_t count) {
    const tg_tensor *bias = tgi_expert_bias(p, matrix);
    double sum = bias ? tg_get(bias, row) : 0;
    for (int64_t col = 0; col < count; col++)
        sum += input[col] * experts->weight(p, matrix, row, col);
    return sum;
}

/* One token's. */
typedef struct vectors {
    double *x, *hidden, *sums;
    int64_t width, units;
} vectors;

static void add_expert(const tg_problem *p, const tgi_exact_experts *experts, int64_t expert, double share,
                       vectors v) {
    tgi_gating gating = tgi_gating_of(p);
    for (int64_t unit = 0; unit < v.units; unit++) {
        double parts[2];
        for (int n = 0; n < 2; n++)
            parts[n] = project(p, experts, TGI_GATE_UP,
                               2 * expert * v.units + tgi_gating_row(gating, v.units, unit, n), v.x, v.width);
        v.hidden[unit] = tgi_gate_factor(gating, parts[0]) * tgi_up_factor(gating, parts[1]);
    }
    if (experts->quantise)
        experts->quantise(v.hidden, v.units);
    else /* Where a few units cancel, their rounding is most of the answer. */
        for (int64_t unit = 0; unit < v.units; unit++)
            v.hidden[unit] = tgi_rounded(p->in[TGI_EXPERTS_X]->dtype, v.hidden[unit]);
    for (int64_t col = 0; col < v.width; col++)
        v.sums[col] += share * project(p, experts, TGI_DOWN, expert * v.width + col, v.hidden, v.units);
}

static void mix(const tg_problem *p, const tgi_exact_experts *experts, int64_t token, vectors v) {
    const tg_tensor *ids = p->in[TGI_EXPERTS_IDS];
    for (int64_t col = 0; col < v.width; col++)
        v.x[col] = tg_get_at(p->in[TGI_EXPERTS_X], token, col), v.sums[col] = 0;
    if (experts->quantise)
        experts->quantise(v.x, v.width);
    bool in_range = true;
    for (int64_t choice = 0; choice < tg_cols(ids) && in_range; choice++) {
        double id = tg_get_at(ids, token, choice);
        in_range = id >= NO_EXPERT && id < (double)tg_dim(p, "E");
        if (in_range && id != NO_EXPERT)
            add_expert(p, experts, (int64_t)id, tg_get_at(p->in[TGI_EXPERTS_SHARES], token, choice), v);
    }
    for (int64_t col = 0; col < v.width; col++)
        tg_set_at(p->out[0], token, col, in_range ? v.sums[col] : NAN);
}

void tgi_experts_reference(const tg_problem *p, const tgi_exact_experts *experts) {
    int64_t width = tg_cols(p->out[0]), units = tgi_expert_units(p);
    double *memory = calloc((size_t)(2 * width + units + 1), sizeof *memory);
    for (int64_t token = 0; memory && token < tg_dim(p, "T"); token++)
        mix(p, experts, token, (vectors){memory, memory + 2 * width, memory + width, width, units});
    if (!memory)
        tgi_fill_with_nan(p);
    free(memory);
}

/* Rows of length 1 give gates of the size that a trained layer has, and a hidden layer that fits f16. */
void tgi_fill_tokens(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t row = 0, cols = tg_cols(x); row < tg_rows(x); row++) {
        double squares = 0;
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(x, row, col);
            squares += value * value;
        }
        for (int64_t col = 0; col < cols && isnormal(squares); col++)
            tg_set_at(x, row, col, tg_get_at(x, row, col) / sqrt(squares));
    }
}

/* A token's weights have one sign. Two for the same expert could otherwise cancel, and leave only the
 * rounding. */
void tgi_fill_shares(const tg_problem *p, const tg_tensor *shares, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t row = 0; row < tg_rows(shares); row++)
        for (int64_t col = 1; col < tg_cols(shares); col++)
            tg_set_at(shares, row, col, copysign(tg_get_at(shares, row, col), tg_get_at(shares, row, 0)));
}

void tgi_fill_expert_ids(const tg_problem *p, const tg_tensor *ids, uint64_t seed) {
    tgi_fill_indices(ids, tg_dim(p, "E"), seed);
}

/* The units' errors are independent, so their sum stays within a few roundings of the answer's size. */
tg_tolerance tgi_experts_error_with(const tg_problem *p, double rounding) {
    double width = (double)tg_cols(p->out[0]), units = (double)tgi_expert_units(p) * (double)tg_dim(p, "k");
    /* Short rows are judged by the mean token's size, and some have several times that. */
    if (width < 32)
        rounding *= 4;
    return (tg_tolerance){.relative = 4 * rounding + 3 * tg_mma_error(width) + tg_mma_error(units),
                          .absolute =
                              p->in[0]->dtype == TG_F16 ? 0x1p-22 * sqrt(units) : 0 /* its subnormals */};
}

tg_tolerance tgi_experts_error(const tg_problem *p, int output) {
    (void)output;
    return tgi_experts_error_with(p, tg_unit_roundoff(p->in[0]->dtype));
}

double tgi_experts_flops(const tg_problem *p) {
    return 6.0 * (double)tg_element_count(p->in[TGI_EXPERTS_IDS]) * (double)tg_cols(p->out[0]) *
           (double)tgi_expert_units(p);
}

static double bytes_of(const tg_tensor *t) {
    return t ? (double)tg_element_count(t) * (double)tg_dtype_size(t->dtype) : 0;
}

/* Only the chosen experts are read: as many as an even draw is expected to choose. */
double tgi_experts_bytes(const tg_problem *p) {
    double experts = fmax(1, (double)tg_dim(p, "E")), all = 0;
    for (int i = TGI_EXPERTS_MATRICES; i < TG_MAX_INPUTS; i++)
        all += i == TGI_EXPERTS_SHARES || i == TGI_EXPERTS_IDS ? 0 : bytes_of(p->in[i]);
    return all * (1 - pow(1 - 1 / experts, (double)tg_element_count(p->in[TGI_EXPERTS_IDS]))) +
           2 * bytes_of(p->out[0]);
}
