#include <math.h>
#include <tilegym/attention.h>

static double score(const tg_problem *p, tg_attention_pair at, double dot) {
    bool is_later = at.key - at.query > tg_dim(p, "Sk") - tg_dim(p, "Sq");
    return is_later ? -INFINITY : tg_attention_scale(p) * dot;
}

static void reference(const tg_problem *p) { tg_attention_reference(p, score); }

TG_OP(my_attention, .doc = "o = softmax(q k' / sqrt(D)) v, where each token sees itself and those before it.",
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", .like = "q"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "q"}},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"}}, .check = tg_attention_check, .reference = reference,
      .independent = "B Hq Sq", .error = tg_attention_error,
      .cases = TG_LINES("B=1 Hq=2 Hkv=1 Sq=70 Sk=70 D=64 Dv=64", "B=2 Hq=1 Hkv=1 Sq=9 Sk=12 D=5 Dv=7"));

TG_TILE_KERNEL(my_attention);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_attention(planner, &my_attention_kernel, NULL,
                             TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                     tg_arg_view(p->out[0]), tg_arg_float(tg_attention_scale(p))));
}

TG_TILE_IMPL(my_attention, .plan = plan);
