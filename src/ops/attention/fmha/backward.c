/* Plans backward_tile.cc. */
#include "attention/fmha/backward.h"

TG_TILE_KERNEL(fmha_delta);
TG_TILE_KERNEL(fmha_dsinks);
TG_TILE_KERNEL(fmha_dq);
TG_TILE_KERNEL(fmha_dk_dv);

tgi_fmha tgi_forward_of(const tg_problem *p) {
    tgi_fmha f = tgi_fmha_of(p, p->in + TGI_Q, p->in[TGI_O], p->in[TGI_LSE]);
    f.mask = tgi_grouped(p, p->in[TGI_MASK]);
    f.kv_lens = p->in[TGI_KV_LENS];
    return f;
}

tg_status tgi_plan_dsinks(tg_planner *planner, const tg_problem *p, const tg_tensor *delta) {
    if (!p->out[TGI_DSINKS])
        return TG_OK;
    tg_tensor lse_by_head = tg_swap_axes(p->in[TGI_LSE], 0, 1), delta_by_head = tg_swap_axes(delta, 0, 1);
    int cols = fmha_dsinks_kernel.host_tile[0];
    tg_launch launch = {.kernel = &fmha_dsinks_kernel,
                        .tile = {cols},
                        .blocks = tg_dim(p, "Hq") > 0,
                        .slices = tg_dim(p, "Hq"),
                        .map = TG_MAP_ROWS,
                        .threads = cols};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(&lse_by_head), tg_arg_view(&delta_by_head),
                             tg_arg_view(p->in[TGI_SINKS]), tg_arg_view(p->out[TGI_DSINKS])));
}

static tg_status plan_dq(tg_planner *planner, const tg_problem *p, const tgi_fmha *f,
                         const tg_tensor *delta) {
    tg_tensor grad = tgi_grouped(p, p->in[TGI_GRAD]), dq = tgi_grouped(p, p->out[TGI_DQ]);
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_dq_kernel, f, true,
                                            tg_cols(&f->q) > 128 || f->mask.dtype ? 32 : 64);
    int m = launch.tile[0], n = launch.tile[1], d = launch.tile[2], dv = launch.tile[3];
    launch.slices = f->q.shape[0] * tgi_heads(f);
    launch.blocks = launch.slices ? tgi_query_tiles(f, m) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(&f->q), tg_arg_view(&grad), tg_arg_staged(&f->k, n, d),
                             tg_arg_staged(&f->v, n, dv), tg_arg_view(&f->lse), tg_arg_view(delta),
                             tg_arg_view(&dq), TGI_MASK_ARGS(&f->mask), tg_arg_index_view(f->kv_lens),
                             tg_arg_int(tgi_heads(f)), TGI_SCORING_ARGS(f->rule)));
}

/* Either output may be NULL. */
static tg_status plan_dk_dv(tg_planner *planner, const tg_problem *p, const tgi_fmha *f,
                            const tg_tensor *delta, const tg_tensor *dk, const tg_tensor *dv) {
    bool is_narrow = tg_cols(&f->q) <= 64 && tg_cols(&f->v) <= 64;
    tg_launch launch = tgi_fmha_tile_launch(planner, &fmha_dk_dv_kernel, f, true,
                                            (is_narrow ? 64 : 32) / (f->mask.dtype ? 2 : 1));
    launch.slices = tg_dim(p, "B") * tg_dim(p, "Hkv");
    launch.blocks = launch.slices ? tg_ceil_div(tg_dim(p, "Sk"), launch.tile[0]) : 0;
    tg_tensor q = f->q, grad = tgi_grouped(p, p->in[TGI_GRAD]),
              mask = f->mask.dtype ? tg_swap_axes(&f->mask, -1, -2) : f->mask;
    tg_tensor lse = tg_swap_axes(&f->lse, -1, -2), delta_row = tg_swap_axes(delta, -1, -2);
    int64_t group = q.shape[2];
    if (group == 0) /* no query has heads, but a view needs a slice to arrive at */
        q = grad = lse = delta_row = mask = (tg_tensor){q.data, q.dtype, q.device, .rank = 2};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[TGI_K]), tg_arg_view(p->in[TGI_V]),
                             tg_arg_staged(&q, launch.tile[1], launch.tile[2]),
                             tg_arg_staged(&grad, launch.tile[1], launch.tile[3]), tg_arg_view(&lse),
                             tg_arg_view(&delta_row), tg_arg_view(dk), tg_arg_view(dv), TGI_MASK_ARGS(&mask),
                             tg_arg_index_view(f->kv_lens), tg_arg_int(tg_dim(p, "Hkv")), tg_arg_int(group),
                             TGI_SCORING_ARGS(f->rule)));
}

/* A step that fails makes the later ones fail too. */
tg_status tgi_plan_backward_tiles(tg_planner *planner, const tg_problem *p) {
    tgi_fmha f = tgi_forward_of(p);
    tg_tensor delta = tg_scratch(planner, TG_F32, 3, p->in[TGI_LSE]->shape), grouped = tgi_grouped(p, &delta);
    tg_status status =
        tg_plan_rows(planner, &fmha_delta_kernel,
                     TG_ARGS(tg_arg_view(p->in[TGI_GRAD]), tg_arg_view(p->in[TGI_O]), tg_arg_column(&delta)));
    if (status != TG_OK)
        return status;
    tgi_plan_dsinks(planner, p, &delta);
    plan_dq(planner, p, &f, &grouped);
    /* The sums of both would not fit a thread's registers. */
    bool apart =
        tg_planner_toolchain(planner) != TG_TOOLCHAIN_HOST && (tg_cols(&f.q) > 128 || tg_cols(&f.v) > 128);
    if (apart)
        plan_dk_dv(planner, p, &f, &grouped, p->out[TGI_DK], NULL);
    return plan_dk_dv(planner, p, &f, &grouped, apart ? NULL : p->out[TGI_DK], p->out[TGI_DV]);
}
