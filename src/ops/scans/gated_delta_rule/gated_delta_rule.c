#include "scans/gated_delta_rule/schema.h"

#include <tilegym/tiling.h>

static double step(const tg_scan_token *token, double v, double *state) {
    const tg_problem *p = token->problem;
    double decay = exp(tg_get(p->in[G], token->index)), recalled = 0, out = 0;
    for (int64_t d = 0; d < token->depth; d++) {
        state[d] *= decay;
        recalled += token->k[d] * state[d];
    }
    double update = tg_get(p->in[BETA], token->index) * (v - recalled);
    for (int64_t d = 0; d < token->depth; d++) {
        state[d] += token->k[d] * update;
        out += token->q[d] * state[d];
    }
    return out * scale_of(p);
}

static void reference(const tg_problem *p) { tg_scan_reference(p, step); }

/* In f32, each token rounds the state twice, and reads it by a sum over D. */
static tg_tolerance error(const tg_problem *p, int output) {
    if (p->in[Q]->dtype != TG_F32)
        return tg_scan_error(p, output);
    return tolerance_for(p->out[output], tg_sum_error((double)(2 * tg_dim(p, "T") + tg_dim(p, "D"))));
}

/* Those of the recurrence itself: three products with the state. */
static double flops(const tg_problem *p) {
    return 6.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "D");
}

TG_OP(gated_delta_rule,
      .doc =
          "For each token in turn, a head's state S becomes exp(g) S, and then gains k' beta (v - k S); o is "
          "scale q S. Keys should have length 1, and g be at most 0. With cu_seqlens, sequence b has tokens "
          "cu_seqlens[b] to cu_seqlens[b+1]. Unless those rise from 0 to T, all results are NaN. D is at "
          "most 256.",
      .inputs = {DELTA_RULE_INPUTS, TG_SCAN_INPUTS}, .outputs = {TG_SCAN_OUTPUTS},
      .attrs = {DELTA_RULE_SCALE}, .check = tg_scan_check, .reference = reference, .independent = "H Dv",
      .error = error, .backward = "gated_delta_rule_backward", .flops = flops,
      .cases = TG_LINES("B=2 T=70 H=2 D=40 Dv=24 initial_state=1 final_state=1",
                        "B=4 T=150 H=1 D=17 Dv=35 cu_seqlens=1 initial_state=1 final_state=1 scale=0.5",
                        "dtype=bf16 B=1 T=330 H=3 D=128 Dv=128 g.dtype=f32",
                        "dtype=bf16 B=23 T=500 H=3 D=128 Dv=128 cu_seqlens.dtype=i64 final_state=1",
                        "dtype=f16 B=1 T=100 H=1 D=256 Dv=72 beta.dtype=f32"),
      .large_cases = TG_LINES("dtype=bf16 B=1 T=4104 H=4096 D=128 Dv=128"));

TG_TILE_KERNEL(delta_rule_chunks);
TG_TILE_KERNEL(delta_rule_scan);
TG_TILE_KERNEL(delta_rule_by_tokens);

static tg_arg by_column(const tg_arg *by_token) {
    tg_tensor turned = tg_swap_axes(&by_token->tensor, -1, -2);
    return tg_arg_view(&turned);
}

/* For the columns that `spoilt` marks, or for all if it is NULL. */
static tg_status plan_by_tokens(const tg_scan *s, const tg_tensor *spoilt) {
    const tg_problem *p = s->problem;
    tg_launch launch = tg_host_launch(&delta_rule_by_tokens_kernel);
    if (tg_planner_toolchain(s->planner) != TG_TOOLCHAIN_HOST)
        launch = (tg_launch){launch.kernel,
                             {launch.tile[0], s->depth},
                             .map = TG_MAP_ROWS,
                             .threads = 256,
                             .threads_per_row = 32};
    launch.slices = tg_dim(p, "B") * tg_dim(p, "H");
    launch.blocks = launch.slices ? tg_ceil_div(tg_dim(p, "Dv"), launch.tile[0]) : 0;
    return tg_record(s->planner, &launch,
                     TG_ARGS(s->q, s->k, by_column(&s->v), tg_arg_tokens(p->in[G], s),
                             tg_arg_tokens(p->in[BETA], s), by_column(&s->o), s->initial_state,
                             s->final_state, tg_arg_column(spoilt), s->offsets, tg_arg_float(scale_of(p))));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_scan s = tg_scan_of(planner, p, &delta_rule_scan_kernel);
    if (p->in[Q]->dtype == TG_F32) /* chunks pay only on the tensor cores */
        return plan_by_tokens(&s, NULL);
    tg_tensor to_state = tg_chunk_scratch(&s, p->in[Q]->dtype, s.chunk, s.depth);
    tg_tensor to_o = tg_chunk_scratch(&s, p->in[Q]->dtype, s.chunk, s.chunk);
    tg_tensor fades = tg_chunk_scratch(&s, TG_F32, 1, s.chunk);
    tg_tensor spoilt =
        tg_scratch(planner, TG_F32, 3, (int64_t[]){tg_dim(p, "B"), tg_dim(p, "H"), tg_dim(p, "Dv")});
    tg_arg g = tg_arg_tokens(p->in[G], &s), beta = tg_arg_tokens(p->in[BETA], &s);
    TG_TRY(tg_plan_chunks(&s, &delta_rule_chunks_kernel,
                          TG_ARGS(s.q, s.k, tg_arg_result(&to_state), tg_arg_result(&to_o),
                                  tg_arg_view(&fades), g, beta, s.offsets, tg_arg_float(scale_of(p)))));
    TG_TRY(tg_plan_scan(&s, TG_ARGS(s.q, s.k, s.v, tg_arg_view(&to_state), tg_arg_view(&to_o),
                                    tg_arg_view(&fades), s.o, s.initial_state, s.final_state,
                                    tg_arg_column(&spoilt), s.offsets, tg_arg_float(scale_of(p)))));
    return plan_by_tokens(&s, &spoilt);
}

/* Not cutile, whose compiler is very slow over the first kernel for sm_100. */
TG_IMPL(gated_delta_rule, cpu, .plan = plan);
TG_IMPL(gated_delta_rule, cuda, .plan = plan);
