#include <math.h>
#include <tilegym/attention.h>

static double score(const tg_problem *p, tg_attention_pair at, double dot) {
    double ahead = (double)(at.key - at.query - (tg_dim(p, "Sk") - tg_dim(p, "Sq")));
    return ahead > 0 ? -INFINITY : tg_attention_scale(p) * dot + tg_get(p->in[3], at.head) * ahead;
}

static void reference(const tg_problem *p) { tg_attention_reference(p, score); }

static void fill_slopes(const tg_problem *p, const tg_tensor *slopes, uint64_t seed) {
    (void)seed;
    for (int64_t head = 0; head < tg_dim(p, "Hq"); head++)
        tg_set(slopes, head, exp2(-8.0 * (double)(head + 1) / (double)tg_dim(p, "Hq")));
}

TG_OP(alibi_attention, .doc = "Causal attention whose scores fall by a head's slope for each position back.",
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", .like = "q"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "q"},
                 {"slopes", "[Hq]", TG_TYPE(TG_F32), .fill = fill_slopes}},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"}}, .check = tg_attention_check, .reference = reference,
      .independent = "B Hq Sq", .error = tg_attention_error,
      .cases = TG_LINES("B=2 Hq=4 Hkv=2 Sq=70 Sk=90 D=64 Dv=64", "B=1 Hq=3 Hkv=3 Sq=35 Sk=19 D=13 Dv=7"));

TG_TILE_KERNEL(alibi_attention);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_attention(planner, &alibi_attention_kernel, NULL,
                             TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                     tg_arg_view(p->out[0]), tg_arg_view(p->in[3]),
                                     tg_arg_float(tg_attention_scale(p))));
}

TG_TILE_IMPL(alibi_attention, .plan = plan);
