#include <math.h>
#include <tilegym/attention.h>

static double score(const tg_problem *p, tg_attention_pair at, double dot) {
    bool is_later = at.key - at.query > tg_dim(p, "Sk") - tg_dim(p, "Sq");
    return is_later ? -INFINITY : tg_attention_scale(p) * dot / 2;
}

static void reference(const tg_problem *p) { tg_attention_reference(p, score); }

/* A causal mask leaves about half of the scores of a square. */
static double flops(const tg_problem *p) {
    return (double)tg_rows(p->in[0]) * (double)tg_dim(p, "Sk") * (double)(tg_dim(p, "D") + tg_dim(p, "Dv"));
}

TG_OP(OP_NAME,
      .doc = "Causal attention whose scores are q.k / (2 sqrt(D)). The last query stands at the last key.",
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", .like = "q"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "q"}},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"}}, .check = tg_attention_check, .reference = reference,
      .independent = "B Hq Sq", .error = tg_attention_error, .flops = flops,
      .cases = TG_LINES("B=2 Hq=4 Hkv=2 Sq=70 Sk=90 D=64 Dv=64", "B=1 Hq=3 Hkv=3 Sq=35 Sk=19 D=13 Dv=7"),
      .large_cases = TG_LINES("dtype=bf16 B=33 Hq=128 Hkv=1 Sq=4096 Sk=40 D=128 Dv=128"));

TG_TILE_KERNEL(OP_NAME_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_attention(planner, &OP_NAME_tile_kernel, NULL,
                             TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                     tg_arg_view(p->out[0]), tg_arg_float(tg_attention_scale(p))));
}

TG_TILE_IMPL(OP_NAME, .plan = plan);
