#include "scans/gated_delta_rule_backward/operands.h"
#include "scans/gated_delta_rule_backward/reference.h"

/* Twice those of the forward recurrence. */
static double flops(const tg_problem *p) {
    return 12.0 * (double)tg_element_count(p->in[V]) * (double)tg_dim(p, "D");
}

#define WITH_STATES " initial_state=1 grad_final_state=1 dinitial_state=1"

TG_OP(gated_delta_rule_backward,
      .doc =
          "The gradients of gated_delta_rule, from those of o and of the final state. It computes the states "
          "again. If any input of a sequence and head is not finite, other than a gate of -inf, all its "
          "gradients are NaN. So are all results, unless cu_seqlens rises from 0 to T. D is at most 256.",
      .inputs = {DELTA_RULE_INPUTS,
                 {TG_PER_TOKEN("grad", "H, Dv"), .like = "q"},
                 TG_SCAN_INPUTS,
                 {"grad_final_state", "[B, H, D, Dv]", TG_TYPE(TG_F32), .optional = true}},
      .outputs = {{TG_PER_TOKEN("dq", "H, D"), .like = "q"},
                  {TG_PER_TOKEN("dk", "H, D"), .like = "q"},
                  {TG_PER_TOKEN("dv", "H, Dv"), .like = "q"},
                  {TG_PER_TOKEN("dg", "H"), .like = "g"},
                  {TG_PER_TOKEN("dbeta", "H"), .like = "beta"},
                  {"dinitial_state", "[B, H, D, Dv]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {DELTA_RULE_SCALE}, .check = tg_scan_check, .reference = tgi_delta_rule_gradients,
      .independent = "H", .error = tgi_delta_rule_gradients_error, .flops = flops,
      .cases = TG_LINES("B=2 T=70 H=2 D=16 Dv=8" WITH_STATES,
                        "B=4 T=150 H=1 D=17 Dv=35 cu_seqlens=1 scale=0.5" WITH_STATES,
                        "dtype=bf16 B=1 T=200 H=3 D=128 Dv=128 g.dtype=f32",
                        "dtype=bf16 B=23 T=150 H=3 D=128 Dv=128 cu_seqlens.dtype=i64",
                        "dtype=f16 B=1 T=100 H=1 D=256 Dv=72 beta.dtype=f32"),
      .large_cases = TG_LINES("dtype=bf16 B=1 T=4104 H=4096 D=128 Dv=128"));
