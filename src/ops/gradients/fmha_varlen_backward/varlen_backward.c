/* Plans varlen_backward_tile.cc, or fmha_backward's kernel for Hopper. */
#include "gradients/fmha_varlen_backward/varlen_backward.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(varlen_dq);
TG_TILE_KERNEL(varlen_dk_dv);

typedef struct packed {
    const tg_problem *p;
    tg_tensor in[TGI_LSE + 1], out[TGI_DSINKS]; /* each as one batch */
    tgi_backward_notes notes;
    tg_tensor exponents;
    tgi_fmha f;
} packed;

/* [1, Hq, Tq] as [Hq, Tq]. */
static tg_arg by_head(const tg_tensor *note) {
    return tg_arg_view(&(tg_tensor){note->data, note->dtype, note->device, .rank = 2,
                                    .shape = {note->shape[1], note->shape[2]},
                                    .stride = {note->stride[1], note->stride[2]}});
}

/* Before sm_90 the operands of a product pass through registers, which leaves fewer for the scores. */
static int step_for_wide_heads(const tg_planner *planner) {
    return tg_planner_target(planner)->arch < 90 ? 16 : 32;
}

static tg_status plan_dq(tg_planner *planner, const packed *all) {
    const tg_problem *p = all->p;
    const tgi_fmha *f = &all->f;
    tg_tensor grad = tgi_grouped(p, &all->in[TGI_GRAD]), dq = tgi_grouped(p, &all->out[TGI_DQ]);
    tg_launch launch = tgi_fmha_tile_launch(planner, &varlen_dq_kernel, f, true,
                                            tg_cols(&f->q) > 128 ? step_for_wide_heads(planner)
                                            : f->dropout.is_on   ? 32
                                                                 : 64);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], dv = launch.tile[3];
    launch.slices = tgi_heads(f);
    launch.blocks = launch.slices ? tgi_packed_tiles(tg_dim(p, "Tq"), m, p->in[TGI_Q_STARTS]) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&f->q, m, d), tg_arg_staged(&grad, m, dv),
                             tg_arg_staged(&f->k, n, d), tg_arg_staged(&f->v, n, dv),
                             by_head(&all->exponents), by_head(&all->notes.delta), tg_arg_view(&dq),
                             tg_arg_view(&all->notes.trouble), tg_arg_index_view(p->in[TGI_Q_STARTS]),
                             tg_arg_index_view(p->in[TGI_K_STARTS]), TGI_SCORING_ARGS(f->rule),
                             tg_arg_int(tgi_heads(f)), TGI_DROPOUT_ARGS(f->dropout)));
}

/* Either output may be NULL. */
static tg_status plan_dk_dv(tg_planner *planner, const packed *all, const tg_tensor *dk,
                            const tg_tensor *dv) {
    const tg_problem *p = all->p;
    const tgi_fmha *f = &all->f;
    bool is_narrow = tg_cols(&f->q) <= 64 && tg_cols(&f->v) <= 64;
    bool keeps_scores = f->rule.soft_cap != 0; /* for the cap's slope */
    tg_launch launch = tgi_fmha_tile_launch(planner, &varlen_dk_dv_kernel, f, true,
                                            !is_narrow                         ? step_for_wide_heads(planner)
                                            : keeps_scores || f->dropout.is_on ? 32
                                                                               : 64);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], width = launch.tile[3];
    launch.slices = tg_dim(p, "Hkv");
    launch.blocks = launch.slices ? tgi_packed_tiles(tg_dim(p, "Tk"), m, p->in[TGI_K_STARTS]) : 0;
    tg_tensor q = all->in[TGI_Q], grad = all->in[TGI_GRAD];
    if (tgi_heads(f) == 0) /* a view needs a slice to arrive at */
        q = grad = (tg_tensor){q.data, q.dtype, q.device, .rank = 2};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&all->in[TGI_K], m, d), tg_arg_staged(&all->in[TGI_V], m, width),
                             tg_arg_staged(&q, n, d), tg_arg_staged(&grad, n, width),
                             by_head(&all->exponents), by_head(&all->notes.delta), tg_arg_view(dk),
                             tg_arg_view(dv), tg_arg_view(&all->notes.trouble),
                             tg_arg_index_view(p->in[TGI_Q_STARTS]), tg_arg_index_view(p->in[TGI_K_STARTS]),
                             tg_arg_int(f->q.shape[2]), TGI_SCORING_ARGS(f->rule), tg_arg_int(tgi_heads(f)),
                             TGI_DROPOUT_ARGS(f->dropout)));
}

static tg_status plan_passes(tg_planner *planner, const tg_problem *batch, packed *all) {
    TG_TRY(tgi_plan_backward_start(planner, batch, &all->notes, &all->exponents));
    TG_TRY(plan_dq(planner, all));
    /* The sums of dk and of dv would not both fit a thread's registers. */
    bool apart = tg_planner_toolchain(planner) != TG_TOOLCHAIN_HOST &&
                 (tg_dim(all->p, "D") > 128 || tg_dim(all->p, "Dv") > 128);
    if (apart)
        TG_TRY(plan_dk_dv(planner, all, &all->out[TGI_DK], NULL));
    TG_TRY(plan_dk_dv(planner, all, apart ? NULL : &all->out[TGI_DK], &all->out[TGI_DV]));
    return tgi_plan_backward_end(planner, batch, &all->notes);
}

tg_status tgi_plan_varlen_backward(tg_planner *planner, const tg_problem *p, bool on_hopper) {
    packed all = {p, .notes = {.q_starts = p->in[TGI_Q_STARTS], .k_starts = p->in[TGI_K_STARTS]}};
    tg_problem batch = *p; /* with the operands of fmha_backward */
    for (int input = 0; input <= TGI_LSE; input++) {
        all.in[input] = tgi_as_one_batch(p->in[input]);
        batch.in[input] = &all.in[input];
    }
    for (int output = 0; output < TGI_DSINKS; output++) {
        all.out[output] = tgi_as_one_batch(p->out[output]);
        batch.out[output] = &all.out[output];
    }
    batch.in[TGI_MASK] = batch.in[TGI_KV_LENS] = NULL;
    batch.in[TGI_SINKS] = p->in[TGI_PACKED_SINKS];
    all.f = tgi_forward_of(&batch);

    TG_TRY(on_hopper ? tgi_plan_backward_on_hopper(planner, &batch, all.notes)
                     : plan_passes(planner, &batch, &all));
    for (int output = 0; output < TGI_DSINKS; output++)
        TG_TRY(tgi_plan_offset_check(planner, tgi_starts_of(p, TGI_Q_STARTS), tgi_starts_of(p, TGI_K_STARTS),
                                     p->out[output], output == TGI_DQ ? p->out[TGI_DSINKS] : NULL));
    return TG_OK;
}
