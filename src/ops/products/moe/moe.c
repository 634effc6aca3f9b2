#include "products/group_gemm/groups.h"
#include "products/moe/layer.h"

static double weight(const tg_problem *p, tgi_matrix matrix, int64_t row, int64_t col) {
    return tg_get_at(p->in[TGI_EXPERTS_MATRICES + matrix], row, col);
}

static void reference(const tg_problem *p) {
    tgi_experts_reference(p, &(tgi_exact_experts){.weight = weight});
}

TG_OP(moe,
      .doc = "A mixture of gated experts. Row t of y is the sum over j of topk_weights[t, j] * (w_down[e] "
             "(activation(gate) * up) + down_bias[e]), where e is topk_ids[t, j], and gate and up are the "
             "halves of w_gate_up[e] x[t] + gate_up_bias[e]. The hidden layer is rounded to x's type. An id "
             "of -1 adds nothing, whatever its weight. Any other id out of range gives a row of NaN.",
      .inputs = {{"x", "[T, D]", TG_FLOATS, .fill = tgi_fill_tokens},
                 {"w_gate_up", "[E, 2I, D]", .like = "x"},
                 {"w_down", "[E, D, I]", .like = "x"},
                 TGI_EXPERTS_CHOSEN("x"),
                 TGI_EXPERTS_BIASES("x", "[E, 2I]", "[E, D]")},
      .outputs = {{"y", "[T, D]", .like = "x"}}, .attrs = {TGI_EXPERTS_ATTRS}, .check = tgi_check_gating,
      .reference = reference, .backward = "moe_backward", .splits = "T", .independent = "T",
      .error = tgi_experts_error, .flops = tgi_experts_flops, .bytes = tgi_experts_bytes,
      .cases = TG_LINES(
          "T=21 D=40 E=5 I=24 k=2",
          "dtype=bf16 T=1 D=72 E=70 I=17 k=8 topk_ids.dtype=i64 topk_weights.dtype=f32",
          "dtype=bf16 T=3 D=2056 E=2 I=8 k=2", "dtype=bf16 T=4200 D=32 E=3 I=8 k=3",
          "dtype=bf16 T=2100 D=72 E=3 I=1032 k=1 activation=gelu",
          ("dtype=bf16,f32 T=9 D=40 E=3 I=136 k=2 gate_up_bias=1 down_bias=1 activation=gpt_oss limit=1 "
           "alternating=1")),
      .large_cases = TG_LINES("dtype=bf16 T=131080 D=2048 E=8 I=8 k=8"),
      .added = "gate_up_bias down_bias activation limit alternating");

TG_TILE_KERNEL(moe_gated_product);

static tg_status plan_product(tg_planner *planner, const tg_problem *p, tgi_matrix matrix,
                              const tgi_expert_rows *rows, const tg_tensor *results) {
    return tgi_plan_biased_groups(planner, &rows->values, p->in[TGI_EXPERTS_MATRICES + matrix],
                                  tgi_expert_bias(p, matrix), rows->ends, results);
}

static tg_status plan_hidden(tg_planner *planner, const tg_problem *p, const tgi_expert_rows *rows,
                             const tg_tensor *hidden) {
    const tg_tensor both = tg_swap_axes(p->in[TGI_EXPERTS_MATRICES], 1, 2),
                    *bias = tgi_expert_bias(p, TGI_GATE_UP);
    tgi_gating gating = tgi_gating_of(p);
    tg_arg parts[2], biases[2] = {tg_arg_view(NULL), tg_arg_view(NULL)};
    for (int n = 0; n < 2; n++) {
        tg_tensor part = tgi_gating_part(gating, &both, 2, n);
        parts[n] = tg_arg_view(&part);
        if (bias) {
            part = tgi_gating_part(gating, bias, 1, n);
            biases[n] = tg_arg_view(&part);
        }
    }
    parts[0].has_second = true;
    return tg_plan_multiply_groups(planner, &moe_gated_product_kernel,
                                   TG_ARGS(tg_arg_view(&rows->values), parts[0], tg_arg_view(hidden),
                                           parts[1], tg_arg_index_view(rows->ends), biases[0], biases[1],
                                           tg_arg_const(gating.kind), tg_arg_float(gating.limit)));
}

/* Other weights would make both() slower than a launch of its own for the activation. */
static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *gate_up = p->in[TGI_EXPERTS_MATRICES];
    bool fuses = gate_up->dtype != TG_F32 && gate_up->stride[2] == 1 && tg_fits_tma(gate_up);
    return tgi_plan_experts(planner, p,
                            &(tgi_expert_steps){plan_product, .hidden = fuses ? plan_hidden : NULL});
}

TG_TILE_IMPL(moe, .plan = plan);
