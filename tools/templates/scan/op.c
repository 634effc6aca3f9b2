#include <math.h>
#include <tilegym/scan.h>

enum { Q, K, V, G };

/* One token, and the state of one column of v. */
static double step(const tg_scan_token *token, double v, double *state) {
    double decay = exp(tg_get(token->problem->in[G], token->index)), out = 0;
    for (int64_t d = 0; d < token->depth; d++) {
        state[d] = decay * state[d] + token->k[d] * v;
        out += token->q[d] * state[d];
    }
    return out;
}

static void reference(const tg_problem *p) { tg_scan_reference(p, step); }

/* Test data. An infinity in q would give NaN in a chunk's products, where the reference has an infinity. */
static void fill_queries(const tg_problem *p, const tg_tensor *q, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0, count = tg_element_count(q); i < count; i++)
        tg_set(q, i, tanh(tg_get(q, i)));
}

/* A gate is the logarithm of a decay, so it is at most 0. */
static void fill_gates(const tg_problem *p, const tg_tensor *g, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0, count = tg_element_count(g); i < count; i++)
        tg_set(g, i, -0.05 * fabs(tg_get(g, i)));
}

static double flops(const tg_problem *p) {
    return 4.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "D");
}

TG_OP(OP_NAME, .doc = "For each token in turn, a head's state S becomes exp(g) S + k' v, and o is q S.",
      .inputs = {{TG_PER_TOKEN("q", "H, D"), .types = TG_SCAN_TYPES, .fill = fill_queries},
                 {TG_PER_TOKEN("k", "H, D"), .like = "q"},
                 {TG_PER_TOKEN("v", "H, Dv"), .like = "q"},
                 {TG_PER_TOKEN("g", "H"), .types = TG_TYPE(TG_F32), .fill = fill_gates},
                 TG_SCAN_INPUTS},
      .outputs = {TG_SCAN_OUTPUTS}, .check = tg_scan_check, .reference = reference, .independent = "H Dv",
      .error = tg_scan_error, .flops = flops,
      .cases = TG_LINES("B=2 T=70 H=2 D=40 Dv=24 initial_state=1 final_state=1",
                        "B=4 T=150 H=1 D=17 Dv=35 cu_seqlens=1"),
      .large_cases = TG_LINES("dtype=bf16 B=1 T=4104 H=4096 D=128 Dv=128"));

TG_TILE_KERNEL(OP_NAME_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_scan s = tg_scan_of(planner, p, &OP_NAME_tile_kernel);
    return tg_plan_scan(&s, TG_ARGS(s.q, s.k, s.v, s.o, tg_arg_tokens(p->in[G], &s), s.initial_state,
                                    s.final_state, s.offsets));
}

TG_TILE_IMPL(OP_NAME, .plan = plan);
