#include "attention/fmha/call.h"
#include "common/family.h"

#include <tilegym/attention.h>
#include <tilegym/tiling.h>

enum { GRAD, Q, K, V, O, MASK, SINKS, KV_LENS };

static double score_of(const tg_problem *p, const tgi_scoring *rule, int64_t row, int64_t key_row,
                       int64_t key) {
    tg_tensor q = tg_line(p->in[Q], row), k = tg_line(p->in[K], key_row + key);
    return tgi_masked(tgi_score(rule, tg_dot(&q, &k)), p->in[MASK], row, key);
}

static void set_row(const tg_problem *p, const tgi_scoring *rule, int64_t row) {
    int64_t heads = tg_dim(p, "Hq"), queries = tg_dim(p, "Sq"), capacity = tg_dim(p, "Sk"),
            slice = row / queries;
    int64_t key_row = slice / (heads / tg_dim(p, "Hkv")) * capacity;
    int64_t keys = tgi_key_count(p->in[KV_LENS], slice / heads, capacity);
    tgi_range seen = tgi_visible_keys(rule, row % queries, queries, keys);
    tg_softmax sum = tgi_row_start(p->in[SINKS], slice % heads, keys);
    for (int64_t key = seen.first; key < seen.end; key++)
        tg_softmax_add(&sum, score_of(p, rule, row, key_row, key), &(tg_tensor){.rank = 1});

    tg_tensor grad = tg_line(p->in[GRAD], row), o = tg_line(p->in[O], row);
    double delta = tg_dot(&grad, &o), hidden = keys < 0 ? NAN : 0;
    tgi_dropout dropout = tgi_dropout_of(p);
    int64_t whole_row = tgi_whole_row(p, "Hq", "Sq", row);
    for (int64_t key = 0; key < capacity; key++) {
        double score = key >= seen.first && key < seen.end ? score_of(p, rule, row, key_row, key) : -INFINITY;
        tg_tensor v = tg_line(p->in[V], key_row + key);
        double factor = tgi_dropout_factor_at(&dropout, p->in[Q], p->in[K], whole_row, key);
        double along = factor == 0 ? 0 : factor * tg_dot(&grad, &v);
        tg_set_at(p->out[0], row, key,
                  score == -INFINITY ? hidden : exp(score - sum.top) / sum.total * (along - delta));
    }
}

static void reference(const tg_problem *p) {
    tgi_scoring rule = tgi_scoring_of(p);
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++)
        set_row(p, &rule, row);
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    tgi_scoring rule = tgi_scoring_of(p);
    double width = (double)tg_dim(p, "Dv"),
           score = tg_score_error(p->in[Q], p->in[K], rule.scale, rule.soft_cap);
    /* grad.v - delta may cancel, so its error is absolute. A typical element is a quarter of the largest. */
    double cancelled =
        tg_mma_error(width) * sqrt(width) * tg_largest(p->in[GRAD]) * tg_largest(p->in[V]) / 16;
    return (tg_tolerance){2 * score + tg_sum_error((double)tg_dim(p, "Sk")), cancelled};
}

static double flops(const tg_problem *p) {
    return 2 * (double)tg_element_count(p->out[0]) * (double)(2 * tg_dim(p, "D") + tg_dim(p, "Dv"));
}

TG_OP(fmha_mask_backward,
      .doc =
          "The gradient of a mask that fmha adds to its scores, from fmha's inputs, its o, and the gradient "
          "of o. For a mask that was broadcast, sum it along those axes. A hidden key gets zero. A length "
          "that is negative or above Sk makes its sequence's gradients NaN.",
      .inputs = {{"grad", "[B, Hq, Sq, Dv]", TG_FLOATS},
                 {"q", "[B, Hq, Sq, D]", .like = "grad"},
                 {"k", "[B, Hkv, Sk, D]", .like = "grad"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "grad"},
                 {"o", "[B, Hq, Sq, Dv]", .like = "grad"},
                 {"mask", "[B, Hq, Sq, Sk]", TG_TYPE(TG_F32), "q", .broadcast = true},
                 {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true},
                 {"kv_lens", "[B]", TG_INDICES, .optional = true, .fill = tgi_fill_kv_lens},
                 TGI_DROPOUT_OFFSET},
      .outputs = {{"dmask", "[B, Hq, Sq, Sk]", TG_TYPE(TG_F32)}},
      .attrs = {TGI_FMHA_ATTRS, TGI_DROPOUT_ATTRS}, .check = tgi_check_fmha, .reference = reference,
      .splits = "B Hq,Hkv", .independent = "B", .error = error, .flops = flops,
      .cases = TG_LINES("B=2 Hq=2 Hkv=1 Sq=8 Sk=16 D=40 Dv=32 causal=1 sinks=1 kv_lens=1",
                        "dtype=bf16 B=1 Hq=2 Hkv=2 Sq=70 Sk=90 D=64 Dv=64 soft_cap=2 mask.shape=70x90",
                        "dtype=bf16 B=2 Hq=2 Hkv=1 Sq=20 Sk=70 D=64 Dv=64 dropout=0.3 seed=5 offset=1"));

TG_TILE_KERNEL(fmha_dmask);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_fmha f = tgi_fmha_of(p, p->in + Q, p->in[O], NULL);
    tg_tensor grad = tgi_grouped(p, p->in[GRAD]), mask = tgi_grouped(p, p->in[MASK]);
    tg_tensor dmask = tgi_grouped(p, p->out[0]);
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_dmask_kernel, &f, true, 32);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], dv = launch.tile[3];
    launch.slices = f.q.shape[0] * tgi_heads(&f);
    launch.blocks = launch.slices ? tg_ceil_div(f.q.shape[3], m) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&f.q, m, d), tg_arg_staged(&grad, m, dv),
                             tg_arg_staged(&f.k, n, d), tg_arg_staged(&f.v, n, dv), tg_arg_view(&f.o),
                             tg_arg_view(&mask), tg_arg_view(&dmask), tg_arg_view(p->in[SINKS]),
                             tg_arg_index_view(p->in[KV_LENS]), tg_arg_int(tgi_heads(&f)),
                             TGI_SCORING_ARGS(f.rule), TGI_DROPOUT_ARGS(f.dropout)));
}

TG_TILE_IMPL(fmha_mask_backward, .plan = plan);
