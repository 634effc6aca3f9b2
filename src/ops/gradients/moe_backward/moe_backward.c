#include "common/activations.h"
#include "common/family.h"
#include "gradients/moe_backward/launches.h"

#include <stdlib.h>
#include <tilegym/attention.h>

extern const tg_op tgop_moe;

enum { OUTPUTS = TGI_MOE_DWEIGHTS + 1, NO_EXPERT = -1 };

/* Adds one pair's terms to `sums`, which has an array for each output. */
static void add_pair(const tg_problem *p, int64_t pair, int64_t expert, double *const *sums) {
    const tg_tensor *x = p->in[TGI_MOE_X], *grad = p->in[TGI_MOE_GRAD], *gate_up = p->in[TGI_MOE_GATE_UP];
    int64_t width = tg_dim(p, "D"), units = tg_dim(p, "I"), token = pair / tg_dim(p, "k");
    double weight = tg_get(p->in[TGI_MOE_WEIGHTS], pair);
    for (int64_t unit = 0; unit < units; unit++) {
        int64_t gate_row = 2 * expert * units + unit, up_row = gate_row + units;
        double gate = 0, up = 0, dhidden = 0;
        for (int64_t col = 0; col < width; col++) {
            gate += tg_get_at(x, token, col) * tg_get_at(gate_up, gate_row, col);
            up += tg_get_at(x, token, col) * tg_get_at(gate_up, up_row, col);
            dhidden +=
                tg_get_at(grad, token, col) * tg_get_at(p->in[TGI_MOE_DOWN], expert * width + col, unit);
        }
        double hidden = exact_silu(gate) * up, dup = weight * dhidden * exact_silu(gate);
        double dgate = exact_activation_backward(TGI_SILU, weight * dhidden, gate) * up;
        sums[TGI_MOE_DWEIGHTS][pair] += dhidden * hidden;
        for (int64_t col = 0; col < width; col++) {
            sums[TGI_MOE_DX][token * width + col] +=
                dgate * tg_get_at(gate_up, gate_row, col) + dup * tg_get_at(gate_up, up_row, col);
            sums[TGI_MOE_DGATE_UP][gate_row * width + col] += dgate * tg_get_at(x, token, col);
            sums[TGI_MOE_DGATE_UP][up_row * width + col] += dup * tg_get_at(x, token, col);
            sums[TGI_MOE_DDOWN][(expert * width + col) * units + unit] +=
                weight * hidden * tg_get_at(grad, token, col);
        }
    }
}

static void add_pairs(const tg_problem *p, double *const *sums) {
    int64_t width = tg_dim(p, "D");
    for (int64_t pair = 0; pair < tg_element_count(p->in[TGI_MOE_IDS]); pair++) {
        double id = tg_get(p->in[TGI_MOE_IDS], pair);
        if (id >= 0 && id < (double)tg_dim(p, "E")) {
            add_pair(p, pair, (int64_t)id, sums);
        } else if (id != NO_EXPERT) {
            sums[TGI_MOE_DWEIGHTS][pair] = NAN;
            for (int64_t col = 0; col < width; col++)
                sums[TGI_MOE_DX][pair / tg_dim(p, "k") * width + col] = NAN;
        }
    }
}

/* Output n is the gradient of input n + 1. */
static void reference(const tg_problem *p) {
    double *sums[OUTPUTS];
    bool has_memory = true;
    for (int n = 0; n < OUTPUTS; n++) {
        sums[n] = calloc((size_t)tg_element_count(p->in[n + 1]) + 1, sizeof(double));
        has_memory = has_memory && sums[n];
    }
    if (has_memory)
        add_pairs(p, sums);
    for (int n = 0; n < OUTPUTS; n++) {
        for (int64_t i = 0; p->out[n] && i < tg_element_count(p->out[n]); i++)
            tg_set(p->out[n], i, has_memory ? sums[n][i] : NAN);
        free(sums[n]);
    }
}

/* Rows of length 1, as moe's x has. */
static void fill_tokens(const tg_problem *p, const tg_tensor *tokens, uint64_t seed) {
    tgop_moe.inputs[0].fill(p, tokens, seed);
}

static void fill_weights(const tg_problem *p, const tg_tensor *weights, uint64_t seed) {
    tgop_moe.inputs[3].fill(p, weights, seed);
}

static void fill_ids(const tg_problem *p, const tg_tensor *ids, uint64_t seed) {
    tgi_fill_indices(ids, tg_dim(p, "E"), seed);
}

/* As in moe, the terms of the last product are rounded to x's type. A few terms may cancel, as a token's two
 * choices of one expert do, so a row's size is taken to be at least that of a small term. */
static tg_tolerance error(const tg_problem *p, int output) {
    double width = (double)tg_dim(p, "D"), units = (double)tg_dim(p, "I");
    double terms = output == TGI_MOE_DX         ? 2 * units * (double)tg_dim(p, "k")
                   : output == TGI_MOE_DWEIGHTS ? units
                                                : (double)tg_element_count(p->in[TGI_MOE_IDS]);
    tg_dtype dtype = p->in[TGI_MOE_X]->dtype;
    double rounding = output == TGI_MOE_DWEIGHTS ? 0 : tg_unit_roundoff(dtype) * (width < 32 ? 16 : 4);
    double first_products = 3 * tg_mma_error(width), subnormals = dtype == TG_F16 ? 0x1p-22 * sqrt(terms) : 0;
    return (tg_tolerance){rounding + first_products + tg_mma_error(terms),
                          subnormals + first_products * tgi_largest(p->in[TGI_MOE_GRAD])};
}

static double flops(const tg_problem *p) {
    int products = 3 + 2 * (p->out[TGI_MOE_DX] != NULL) + 2 * (p->out[TGI_MOE_DGATE_UP] != NULL) +
                   (p->out[TGI_MOE_DDOWN] != NULL);
    return 2.0 * products * (double)tg_element_count(p->in[TGI_MOE_IDS]) * (double)tg_dim(p, "D") *
           (double)tg_dim(p, "I");
}

#define EVERY_OUTPUT " dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1"

TG_OP(moe_backward,
      .doc = "The gradients of moe's inputs. The hidden layer is computed again; it and its gradient are "
             "rounded to x's type. An id of -1 gives its weight a gradient of 0. Any other id out of range "
             "gives NaN there and in its row of dx, and adds to no expert.",
      .inputs = {{"grad", "[T, D]", TG_FLOATS, .fill = fill_tokens},
                 {"x", "[T, D]", .like = "grad", .fill = fill_tokens},
                 {"w_gate_up", "[E, 2I, D]", .like = "grad"},
                 {"w_down", "[E, D, I]", .like = "grad"},
                 {"topk_weights", "[T, k]", TG_TYPE(TG_F32), "grad", .fill = fill_weights},
                 {"topk_ids", "[T, k]", TG_INDICES, .fill = fill_ids}},
      .outputs = {{"dx", "[T, D]", .like = "grad", .optional = true},
                  {"dw_gate_up", "[E, 2I, D]", .like = "grad", .optional = true},
                  {"dw_down", "[E, D, I]", .like = "grad", .optional = true},
                  {"dtopk_weights", "[T, k]", TG_TYPE(TG_F32), .optional = true}},
      .reference = reference, .splits = "T", .error = error, .flops = flops,
      .cases = TG_LINES("T=21 D=40 E=5 I=24 k=2" EVERY_OUTPUT,
                        "dtype=bf16 T=3 D=35 E=9 I=17 k=3 topk_ids.dtype=i64 topk_weights.dtype=f32 dx=1"));

TG_TILE_IMPL(moe_backward, .plan = tgi_plan_moe_backward);
