#include "attention/fmha/backward_shared.h"

enum { REPAIR_BLOCKS = 512 }; /* few enough to start together, and so to cost little when they have no work */

TG_TILE_KERNEL(fmha_repair_dq);
TG_TILE_KERNEL(fmha_repair_dk_dv);
TG_TILE_KERNEL(fmha_dsinks);

tgi_fmha tgi_forward_of(const tg_problem *p) {
    tgi_fmha f = tgi_fmha_of(p, p->in + TGI_Q, p->in[TGI_O], p->in[TGI_LSE]);
    f.mask = tgi_grouped(p, p->in[TGI_MASK]);
    f.kv_lens = p->in[TGI_KV_LENS];
    return f;
}

static tg_launch repair_launch(const tg_planner *planner, const tg_kernel *kernel, const tg_problem *p,
                               const tg_tensor *result) {
    tg_launch launch = tgi_repair_launch(planner, kernel, p->in[TGI_Q], p->in[TGI_V]);
    launch.slices = result->shape[0] * result->shape[1];
    int64_t most = tg_ceil_div(REPAIR_BLOCKS, launch.slices);
    launch.blocks = result->shape[2] < most ? result->shape[2] : most;
    return launch;
}

static tg_status plan_repairs(tg_planner *planner, const tg_problem *p, const tgi_backward_notes *notes) {
    const tg_tensor *const *in = p->in;
    tgi_fmha f = tgi_forward_of(p);
    tg_launch launch = repair_launch(planner, &fmha_repair_dq_kernel, p, p->out[TGI_DQ]);
    TG_TRY(tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_view(in[TGI_Q]), tg_arg_view(in[TGI_GRAD]), tg_arg_view(&f.k), tg_arg_view(&f.v),
                tg_arg_column(in[TGI_LSE]), tg_arg_column(&notes->delta), tg_arg_column(&notes->tops),
                tg_arg_column(&notes->logs), tg_arg_view(p->out[TGI_DQ]), tg_arg_view(in[TGI_SINKS]),
                TGI_MASK_ARGS(&f.mask), tg_arg_index_view(f.kv_lens), tg_arg_index_view(notes->q_starts),
                tg_arg_index_view(notes->k_starts), tg_arg_view(&notes->trouble), tg_arg_int(launch.blocks),
                tg_arg_int(tgi_heads(&f)), tg_arg_float(tgi_coarse_lse(p)), TGI_SCORING_ARGS(f.rule),
                TGI_DROPOUT_ARGS(f.dropout))));
    launch = repair_launch(planner, &fmha_repair_dk_dv_kernel, p, p->out[TGI_DK]);
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_view(in[TGI_K]), tg_arg_view(in[TGI_V]), tg_arg_view(in[TGI_Q]),
                tg_arg_view(in[TGI_GRAD]), tg_arg_column(&notes->delta), tg_arg_column(&notes->tops),
                tg_arg_column(&notes->logs), tg_arg_view(p->out[TGI_DK]), tg_arg_view(p->out[TGI_DV]),
                TGI_MASK_ARGS(&f.mask), tg_arg_index_view(f.kv_lens), tg_arg_index_view(notes->q_starts),
                tg_arg_index_view(notes->k_starts), tg_arg_view(&notes->trouble), tg_arg_int(launch.blocks),
                tg_arg_int(tg_dim(p, "Hkv")), tg_arg_int(f.q.shape[2]), TGI_SCORING_ARGS(f.rule),
                TGI_DROPOUT_ARGS(f.dropout)));
}

static tg_arg by_head(const tg_tensor *by_batch) {
    tg_tensor swapped = tg_swap_axes(by_batch, 0, 1);
    return tg_arg_view(&swapped);
}

static tg_status plan_dsinks(tg_planner *planner, const tg_problem *p, const tgi_backward_notes *notes) {
    int cols = fmha_dsinks_kernel.host_tile[0];
    tg_launch launch = {.kernel = &fmha_dsinks_kernel,
                        .tile = {cols},
                        .blocks = tg_dim(p, "Hq") > 0,
                        .slices = tg_dim(p, "Hq"),
                        .map = TG_MAP_ROWS,
                        .threads = cols};
    return tg_record(planner, &launch,
                     TG_ARGS(by_head(&notes->tops), by_head(&notes->logs), by_head(&notes->delta),
                             tg_arg_view(p->in[TGI_SINKS]), tg_arg_view(p->out[TGI_DSINKS]),
                             tg_arg_index_view(notes->q_starts)));
}

tg_status tgi_plan_backward_end(tg_planner *planner, const tg_problem *p, const tgi_backward_notes *notes) {
    if (tg_dim(p, "B") > 0 && tg_dim(p, "Hq") > 0)
        TG_TRY(plan_repairs(planner, p, notes));
    return p->out[TGI_DSINKS] ? plan_dsinks(planner, p, notes) : TG_OK;
}
