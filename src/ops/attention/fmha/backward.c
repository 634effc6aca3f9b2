/* Plans backward_tile.cc. */
#include "attention/fmha/backward.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(fmha_delta);
TG_TILE_KERNEL(fmha_clear);
TG_TILE_KERNEL(fmha_scale);
TG_TILE_KERNEL(fmha_totals);
TG_TILE_KERNEL(fmha_dq);
TG_TILE_KERNEL(fmha_dk_dv);

/* What the kernels hand each other. */
typedef struct gradients {
    const tg_problem *p;
    tgi_fmha f;
    tgi_backward_notes notes;
    tg_tensor shift; /* [B, Hq, Sq]: the tops if there is a bias, and else lse in base 2 */
    bool has_bias;
    tg_tensor dq_sums; /* [B, Hq, D, Sq]; no dtype if dq has a pass of its own */
} gradients;

/* Its rows start on lines of the L2. */
static tg_tensor padded_scratch(tg_planner *planner, int rank, const int64_t *shape) {
    int64_t padded[TG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        padded[axis] = axis < rank - 1 ? shape[axis] : tg_ceil_div(shape[axis], 32) * 32;
    tg_tensor scratch = tg_scratch(planner, TG_F32, rank, padded);
    return scratch.rank == rank ? tg_narrow(&scratch, -1, 0, shape[rank - 1]) : scratch;
}

static tg_status plan_totals(tg_planner *planner, const gradients *g) {
    const tgi_fmha *f = &g->f;
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_totals_kernel, f, false, 32);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2];
    launch.tile[3] = 0;
    launch.stages = 2; /* leaves room for more blocks, most of which have nothing to do */
    launch.slices = f->q.shape[0] * tgi_heads(f);
    launch.blocks = launch.slices ? tg_ceil_div(f->q.shape[3], m) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&f->q, m, d), tg_arg_staged(&f->k, n, d), tg_arg_view(&f->lse),
                             tg_arg_column(&g->notes.tops), tg_arg_column(&g->notes.logs),
                             tg_arg_view(&f->mask), tg_arg_view(g->p->in[TGI_SINKS]),
                             tg_arg_index_view(f->kv_lens), tg_arg_int(tgi_heads(f)),
                             tg_arg_float(tgi_coarse_lse(g->p)), TGI_SCORING_ARGS(f->rule)));
}

static tg_status plan_dq(tg_planner *planner, const gradients *g) {
    const tg_problem *p = g->p;
    const tgi_fmha *f = &g->f;
    tg_tensor grad = tgi_grouped(p, p->in[TGI_GRAD]), dq = tgi_grouped(p, p->out[TGI_DQ]);
    tg_tensor shift = tgi_grouped(p, &g->shift), delta = tgi_grouped(p, &g->notes.delta);
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_dq_kernel, f, true,
                                            tg_cols(&f->q) > 128 || tgi_has_more_per_score(f) ? 32 : 64);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], dv = launch.tile[3];
    launch.slices = f->q.shape[0] * tgi_heads(f);
    launch.blocks = launch.slices ? tg_ceil_div(f->q.shape[3], m) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&f->q, m, d), tg_arg_staged(&grad, m, dv),
                             tg_arg_staged(&f->k, n, d), tg_arg_staged(&f->v, n, dv), tg_arg_view(&shift),
                             tg_arg_column(g->has_bias ? &g->notes.logs : NULL), tg_arg_view(&delta),
                             tg_arg_view(&dq), tg_arg_view(&g->notes.trouble), TGI_MASK_ARGS(&f->mask),
                             tg_arg_index_view(f->kv_lens), tg_arg_int(tgi_heads(f)),
                             TGI_SCORING_ARGS(f->rule), TGI_DROPOUT_ARGS(f->dropout)));
}

/* [B, Hq, Sq] as one row for each head. */
static tg_tensor as_rows(const tg_tensor *by_query) {
    tg_tensor column = tg_arg_column(by_query).tensor;
    column.stride[3] = 0;
    return tg_swap_axes(&column, -1, -2);
}

/* Either output may be NULL. */
static tg_status plan_dk_dv(tg_planner *planner, const gradients *g, const tg_tensor *dk,
                            const tg_tensor *dv) {
    const tg_problem *p = g->p;
    const tgi_fmha *f = &g->f;
    bool is_narrow = tg_cols(&f->q) <= 64 && tg_cols(&f->v) <= 64, on_hopper = tgi_has_wide_tiles(planner, f);
    bool keeps_scores = f->rule.soft_cap != 0; /* for the cap's slope */
    int most_n = (is_narrow || (on_hopper && dk && dv)) && !keeps_scores ? 64 : 32;
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_dk_dv_kernel, f, true,
                                            most_n / (tgi_has_more_per_score(f) ? 2 : 1));
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], width = launch.tile[3];
    int64_t group = f->q.shape[2];
    launch.slices = tg_dim(p, "B") * tg_dim(p, "Hkv");
    launch.blocks = launch.slices ? tg_ceil_div(tg_dim(p, "Sk"), m) : 0;
    launch.section = tgi_section(planner, launch.slices, group * tg_dim(p, "Sq") * (2 * (d + width) + 4 * d));
    tg_tensor q = *p->in[TGI_Q], grad = *p->in[TGI_GRAD], shift = as_rows(&g->shift),
              delta = as_rows(&g->notes.delta), logs = as_rows(&g->notes.logs);
    tg_tensor mask = f->mask.dtype ? tg_swap_axes(&f->mask, -1, -2) : f->mask;
    if (group == 0) /* no query has heads, but a view needs a slice to arrive at */
        q = grad = shift = delta = logs = mask = (tg_tensor){q.data, q.dtype, q.device, .rank = 2};
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_staged(p->in[TGI_K], m, d), tg_arg_staged(p->in[TGI_V], m, width),
                tg_arg_staged(&q, n, d), tg_arg_staged(&grad, n, width), tg_arg_staged(&shift, 1, n),
                tg_arg_staged(&delta, 1, n), tg_arg_view(g->has_bias ? &logs : NULL), tg_arg_result(dk),
                tg_arg_result(dv), tg_arg_view(&g->notes.trouble), tg_arg_result(tgi_present(&g->dq_sums)),
                TGI_MASK_ARGS(&mask), tg_arg_index_view(f->kv_lens), tg_arg_int(tg_dim(p, "Hkv")),
                tg_arg_int(group), TGI_SCORING_ARGS(f->rule), TGI_DROPOUT_ARGS(f->dropout)));
}

static tg_status plan_one_pass(tg_planner *planner, gradients *g) {
    const tg_problem *p = g->p;
    const int64_t *shape = p->in[TGI_Q]->shape;
    g->dq_sums = padded_scratch(planner, 4, (int64_t[]){shape[0], shape[1], shape[3], shape[2]});
    TG_TRY(tg_plan_elementwise(planner, &fmha_clear_kernel, TG_ARGS(tg_arg_view(&g->dq_sums))));
    TG_TRY(plan_dk_dv(planner, g, p->out[TGI_DK], p->out[TGI_DV]));
    tg_tensor sums = tg_swap_axes(&g->dq_sums, -1, -2);
    return tg_plan_elementwise(planner, &fmha_scale_kernel,
                               TG_ARGS(tg_arg_view(&sums), tg_arg_view(p->out[TGI_DQ]),
                                       tg_arg_view(&g->notes.trouble), tg_arg_float(g->f.rule.scale)));
}

static tg_status plan_passes(tg_planner *planner, gradients *g) {
    const tg_problem *p = g->p;
    /* The sums of dk and of dv would not both fit a thread's registers. */
    bool apart = tg_planner_toolchain(planner) != TG_TOOLCHAIN_HOST &&
                 (tg_cols(&g->f.q) > 128 || tg_cols(&g->f.v) > 128);
    if (!apart && tgi_has_wide_tiles(planner, &g->f) && !tg_attr_int(p, "deterministic"))
        return plan_one_pass(planner, g);
    TG_TRY(plan_dq(planner, g));
    if (apart)
        TG_TRY(plan_dk_dv(planner, g, p->out[TGI_DK], NULL));
    return plan_dk_dv(planner, g, apart ? NULL : p->out[TGI_DK], p->out[TGI_DV]);
}

tg_status tgi_plan_backward_start(tg_planner *planner, const tg_problem *p, tgi_backward_notes *notes,
                                  tg_tensor *exponents) {
    const int64_t *by_query = p->in[TGI_LSE]->shape;
    notes->delta = padded_scratch(planner, 3, by_query);
    notes->tops = padded_scratch(planner, 3, by_query);
    notes->logs = padded_scratch(planner, 3, by_query);
    notes->trouble = tg_scratch(planner, TG_F32, 1, (int64_t[]){1});
    if (exponents)
        *exponents = padded_scratch(planner, 3, by_query);
    return tg_plan_rows(
        planner, &fmha_delta_kernel,
        TG_ARGS(tg_arg_view(p->in[TGI_GRAD]), tg_arg_view(p->in[TGI_O]), tg_arg_column(p->in[TGI_LSE]),
                tg_arg_column(&notes->delta), tg_arg_column(exponents), tg_arg_column(&notes->tops),
                tg_arg_column(&notes->logs), tg_arg_view(&notes->trouble), tg_arg_float(tgi_coarse_lse(p))));
}

tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p) {
    gradients g = {p, tgi_forward_of(p), .has_bias = p->in[TGI_MASK] && p->in[TGI_MASK]->dtype != TG_BOOL};
    TG_TRY(tgi_plan_backward_start(planner, p, &g.notes, g.has_bias ? NULL : &g.shift));
    if (g.has_bias) {
        g.shift = g.notes.tops;
        TG_TRY(plan_totals(planner, &g));
    }
    TG_TRY(plan_passes(planner, &g));
    return tgi_plan_backward_end(planner, p, &g.notes);
}
