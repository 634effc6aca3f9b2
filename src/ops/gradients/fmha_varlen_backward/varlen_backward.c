/* Plans varlen_backward_tile.cc. */
#include "gradients/fmha_varlen_backward/varlen_backward.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(varlen_delta);
TG_TILE_KERNEL(varlen_dsinks);
TG_TILE_KERNEL(varlen_dq);
TG_TILE_KERNEL(varlen_dk_dv);

typedef struct packed {
    const tg_problem *p;
    tg_tensor in[TGI_LSE], out[TGI_DSINKS]; /* each as one batch */
    tg_tensor delta;                        /* [Hq, Tq] */
    tgi_fmha f;
} packed;

/* As many as find_tile() counts through. */
static int64_t blocks_for(const tg_problem *p, const char *rows, int per_tile) {
    return tg_dim(p, rows) ? tg_dim(p, rows) / per_tile + tg_dim(p, "B") + 2 : 0;
}

static tg_status plan_dq(tg_planner *planner, const packed *all) {
    const tg_problem *p = all->p;
    const tgi_fmha *f = &all->f;
    tg_tensor grad = tgi_grouped(p, &all->in[TGI_GRAD]), dq = tgi_grouped(p, &all->out[TGI_DQ]);
    tg_launch launch =
        tgi_fmha_tile_launch(planner, &varlen_dq_kernel, f, true, tg_cols(&f->q) > 128 ? 32 : 64);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], dv = launch.tile[3];
    launch.slices = tgi_heads(f);
    launch.blocks = launch.slices ? blocks_for(p, "Tq", m) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&f->q, m, d), tg_arg_staged(&grad, m, dv),
                             tg_arg_staged(&f->k, n, d), tg_arg_staged(&f->v, n, dv),
                             tg_arg_view(p->in[TGI_LSE]), tg_arg_view(&all->delta), tg_arg_view(&dq),
                             tg_arg_index_view(p->in[TGI_Q_STARTS]), tg_arg_index_view(p->in[TGI_K_STARTS]),
                             TGI_SCORING_ARGS(f->rule)));
}

/* Either output may be NULL. */
static tg_status plan_dk_dv(tg_planner *planner, const packed *all, const tg_tensor *dk,
                            const tg_tensor *dv) {
    const tg_problem *p = all->p;
    const tgi_fmha *f = &all->f;
    bool is_narrow = tg_cols(&f->q) <= 64 && tg_cols(&f->v) <= 64;
    tg_launch launch = tgi_fmha_tile_launch(planner, &varlen_dk_dv_kernel, f, true, is_narrow ? 64 : 32);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], width = launch.tile[3];
    launch.slices = tg_dim(p, "Hkv");
    launch.blocks = launch.slices ? blocks_for(p, "Tk", m) : 0;
    tg_tensor q = all->in[TGI_Q], grad = all->in[TGI_GRAD];
    if (tgi_heads(f) == 0) /* a view needs a slice to arrive at */
        q = grad = (tg_tensor){q.data, q.dtype, q.device, .rank = 2};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(&all->in[TGI_K], m, d), tg_arg_staged(&all->in[TGI_V], m, width),
                             tg_arg_staged(&q, n, d), tg_arg_staged(&grad, n, width),
                             tg_arg_view(p->in[TGI_LSE]), tg_arg_view(&all->delta), tg_arg_view(dk),
                             tg_arg_view(dv), tg_arg_index_view(p->in[TGI_Q_STARTS]),
                             tg_arg_index_view(p->in[TGI_K_STARTS]), tg_arg_int(f->q.shape[2]),
                             TGI_SCORING_ARGS(f->rule)));
}

static tg_status plan_dsinks(tg_planner *planner, const packed *all) {
    const tg_problem *p = all->p;
    int cols = varlen_dsinks_kernel.host_tile[1];
    tg_launch launch = {
        &varlen_dsinks_kernel, {1, cols}, tg_dim(p, "Hq"), .map = TG_MAP_ROWS, .threads = cols};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[TGI_LSE]), tg_arg_view(&all->delta),
                             tg_arg_view(p->in[TGI_PACKED_SINKS]), tg_arg_view(p->out[TGI_DSINKS])));
}

tg_status tgi_plan_varlen_backward(tg_planner *planner, const tg_problem *p) {
    packed all = {p, .delta = tg_scratch(planner, TG_F32, 2, p->in[TGI_LSE]->shape)};
    for (int input = 0; input < TGI_LSE; input++)
        all.in[input] = tgi_as_one_batch(p->in[input]);
    for (int output = 0; output < TGI_DSINKS; output++)
        all.out[output] = tgi_as_one_batch(p->out[output]);
    const tg_tensor *qkv[] = {&all.in[TGI_Q], &all.in[TGI_K], &all.in[TGI_V]};
    all.f = tgi_fmha_of(p, qkv, &all.in[TGI_O], NULL);

    tg_tensor delta = tgi_as_one_batch(&all.delta);
    TG_TRY(tg_plan_rows(
        planner, &varlen_delta_kernel,
        TG_ARGS(tg_arg_view(&all.in[TGI_GRAD]), tg_arg_view(&all.in[TGI_O]), tg_arg_column(&delta))));
    TG_TRY(plan_dq(planner, &all));
    /* The sums of dk and of dv would not both fit a thread's registers. */
    bool apart =
        tg_planner_toolchain(planner) != TG_TOOLCHAIN_HOST && (tg_dim(p, "D") > 128 || tg_dim(p, "Dv") > 128);
    if (apart)
        TG_TRY(plan_dk_dv(planner, &all, &all.out[TGI_DK], NULL));
    TG_TRY(plan_dk_dv(planner, &all, apart ? NULL : &all.out[TGI_DK], &all.out[TGI_DV]));
    if (p->out[TGI_DSINKS])
        TG_TRY(plan_dsinks(planner, &all));
    for (int output = 0; output < TGI_DSINKS; output++)
        TG_TRY(tgi_plan_offset_check(planner, tgi_starts_of(p, TGI_Q_STARTS), tgi_starts_of(p, TGI_K_STARTS),
                                     p->out[output], output == TGI_DQ ? p->out[TGI_DSINKS] : NULL));
    return TG_OK;
}
