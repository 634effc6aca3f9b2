/* Each sequence is a problem of fmha_backward, whose reference, test data and tolerance serve here too. */
#include "common/family.h"
#include "gradients/fmha_varlen_backward/varlen_backward.h"

#include <tilegym/attention.h>
#include <tilegym/inspect.h>

extern const tg_op tgop_fmha_varlen, tgop_fmha_backward;

enum { FORWARD_Q_STARTS = 3, ATTRS = 8 /* the same as fmha_backward's */ };

static tgi_range rows_of(const tg_problem *p, int starts, int64_t sequence) {
    return (tgi_range){(int64_t)tg_get(p->in[starts], sequence),
                       (int64_t)tg_get(p->in[starts], sequence + 1)};
}

static tg_tensor part_of(const tg_tensor *packed, tgi_range rows) {
    tg_tensor batch = tgi_as_one_batch(packed);
    return tg_narrow(&batch, 2, rows.first, rows.end - rows.first);
}

static bool bind_rows(const tg_problem *p, tgi_range queries, tgi_range keys, tg_bound_problem *bound) {
    tg_tensor in[TGI_LSE + 1];
    tg_call call = {.in[TGI_SINKS] = p->in[TGI_PACKED_SINKS], .out = {&in[TGI_Q], &in[TGI_K], &in[TGI_V]}};
    for (int input = 0; input <= TGI_LSE; input++) {
        in[input] = part_of(p->in[input], input == TGI_K || input == TGI_V ? keys : queries);
        call.in[input] = &in[input];
    }
    if (tg_problem_bind(tgop_fmha_backward.name, &call, bound) != TG_OK)
        return false;
    for (int attr = 0; attr < ATTRS; attr++)
        bound->problem.attr[attr] = p->attr[attr];
    for (int output = 0; output < TGI_DSINKS; output++) /* only now, since they may be f64 */
        bound->out[output] = part_of(p->out[output], output == TGI_DQ ? queries : keys);
    return true;
}

static bool bind_sequence(const tg_problem *p, int64_t sequence, tg_bound_problem *bound) {
    return bind_rows(p, rows_of(p, TGI_Q_STARTS, sequence), rows_of(p, TGI_K_STARTS, sequence), bound);
}

static bool has_bad_starts(const tg_problem *p) {
    return tgi_are_bad_offsets(tgi_starts_of(p, TGI_Q_STARTS)) ||
           tgi_are_bad_offsets(tgi_starts_of(p, TGI_K_STARTS));
}

static void reference(const tg_problem *p) {
    if (has_bad_starts(p)) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int output = 0; output < TGI_DSINKS; output++)
        for (int64_t i = 0; i < tg_element_count(p->out[output]); i++)
            tg_set(p->out[output], i, 0);
    tgi_dropout dropout = tgi_dropout_of(p);
    tg_bound_problem one;
    for (int64_t sequence = 0; sequence < tg_dim(p, "B") && bind_sequence(p, sequence, &one); sequence++) {
        uint64_t counter =
            tgi_first_counter(&dropout) + tgi_weights_before(p, rows_of(p, TGI_Q_STARTS, sequence).first);
        tg_tensor offset = {&counter, TG_I64, TG_HOST, .rank = 0};
        tg_problem own = one.problem;
        own.in[TGI_OFFSET] = &offset;
        tgop_fmha_backward.reference(&own);
    }
    for (int64_t head = 0; p->out[TGI_DSINKS] && head < tg_dim(p, "Hq"); head++) {
        double sum = 0;
        for (int64_t sequence = 0; sequence < tg_dim(p, "B") && bind_sequence(p, sequence, &one); sequence++)
            sum += tgi_sink_gradient(&one.problem, head);
        tg_set(p->out[TGI_DSINKS], head, sum);
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    tg_bound_problem all;
    return bind_rows(p, (tgi_range){0, tg_dim(p, "Tq")}, (tgi_range){0, tg_dim(p, "Tk")}, &all)
               ? tgop_fmha_backward.error(&all.problem, output)
               : (tg_tolerance){0};
}

static tg_status check(const tg_problem *p) {
    if (p->out[TGI_DSINKS] && !p->in[TGI_PACKED_SINKS])
        return tg_fail(TG_ERR_ARGUMENT, "output dsinks needs input sinks");
    return tgi_check_fmha(p);
}

static double flops(const tg_problem *p) {
    double d = (double)tg_dim(p, "D"), dv = (double)tg_dim(p, "Dv");
    return tgop_fmha_varlen.flops(p) * (3 * d + 2 * dv) / fmax(d + dv, 1);
}

static void fill_starts(const tg_problem *p, const tg_tensor *starts, uint64_t seed) {
    tg_problem forward = *p;
    forward.in[FORWARD_Q_STARTS] = p->in[TGI_Q_STARTS];
    tgop_fmha_varlen.inputs[FORWARD_Q_STARTS].fill(&forward, starts, seed);
}

static void fill_lse(const tg_problem *p, const tg_tensor *lse, uint64_t seed) {
    if (has_bad_starts(p))
        return;
    tg_bound_problem one;
    for (int64_t s = 0; s < tg_dim(p, "B") && bind_sequence(p, s, &one); s++) {
        tg_tensor part = part_of(lse, rows_of(p, TGI_Q_STARTS, s));
        tgop_fmha_backward.inputs[TGI_LSE].fill(&one.problem, &part, seed);
    }
}

TG_OP(fmha_varlen_backward,
      .doc =
          "The gradients of fmha_varlen, from its inputs, its o and lse, and the gradient of o. Rows in no "
          "sequence get zeros. Offsets that fmha_varlen does not take make the results NaN.",
      .inputs = {{"grad", "[Tq, Hq, Dv]", TG_FLOATS},
                 {"q", "[Tq, Hq, D]", .like = "grad"},
                 {"k", "[Tk, Hkv, D]", .like = "grad"},
                 {"v", "[Tk, Hkv, Dv]", .like = "grad"},
                 {"o", "[Tq, Hq, Dv]", .like = "grad"},
                 {"lse", "[Hq, Tq]", TG_TYPE(TG_F32), .fill = fill_lse},
                 {"cu_seqlens_q", "[B+1]", TG_INDICES, .fill = fill_starts},
                 {"cu_seqlens_k", "[B+1]", TG_INDICES, .fill = fill_starts},
                 {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true},
                 TGI_DROPOUT_OFFSET},
      .outputs = {{"dq", "[Tq, Hq, D]", .like = "grad"},
                  {"dk", "[Tk, Hkv, D]", .like = "grad"},
                  {"dv", "[Tk, Hkv, Dv]", .like = "grad"},
                  {"dsinks", "[Hq]", TG_TYPE(TG_F32), "sinks", .optional = true}},
      .attrs = {TGI_FMHA_ATTRS, TGI_DETERMINISTIC_ATTR, TGI_DROPOUT_ATTRS}, .check = check,
      .reference = reference, .splits = "Hq,Hkv", .error = error, .flops = flops, .nondeterministic = true,
      .cases = TG_LINES("B=3 Tq=20 Tk=28 Hq=2 Hkv=1 D=40 Dv=32 causal=1 sinks=1 dsinks=1",
                        "dtype=bf16 B=4 Tq=420 Tk=390 Hq=2 Hkv=1 D=64 Dv=64 causal=1 window=90 soft_cap=2",
                        "dtype=bf16 B=5 Tq=500 Tk=500 Hq=4 Hkv=2 D=128 Dv=128 causal=0,1",
                        "dtype=bf16 B=4 Tq=420 Tk=390 Hq=2 Hkv=1 D=64 Dv=64 causal=1 window=90",
                        "dtype=f16 B=3 Tq=200 Tk=290 Hq=2 Hkv=2 D=256 Dv=192 deterministic=0,1",
                        "dtype=bf16 B=3 Tq=150 Tk=170 Hq=2 Hkv=1 D=64 Dv=64 dropout=0.3 seed=5 offset=1"));

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_varlen_backward(planner, p, false);
}
static tg_status plan_hopper(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_varlen_backward(planner, p, true);
}

TG_TILE_IMPL(fmha_varlen_backward, .plan = plan);
TG_IMPL(fmha_varlen_backward, hopper, .plan = plan_hopper);
