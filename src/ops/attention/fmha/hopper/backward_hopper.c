/* Plans backward_hopper.cu, and the passes of dq_hopper.cuh before and after it. */
#include "attention/fmha/backward.h"
#include "attention/fmha/hopper/hopper_jobs.h"

enum { SCORE_ROWS = 128, DEPTH = 2, OUTBOX_BYTES = 32768, PASS_ROWS = 32, PASS_THREADS = 256 };

static const tg_kernel main_kernel = {.name = "backward_hopper",
                                      .file = "attention/fmha/hopper/backward_hopper.cu"},
                       prepare_kernel = {.name = "fmha_prepare",
                                         .file = "attention/fmha/hopper/dq_hopper.cuh"},
                       round_kernel = {.name = "fmha_round_dq",
                                       .file = "attention/fmha/hopper/dq_hopper.cuh"};

static tg_status accepts(tg_planner *planner, const tg_problem *p, const tgi_fmha *f, const tg_tensor *grad) {
    tg_status status = tgi_fmha_hopper_accepts(planner, f);
    if (status != TG_OK)
        return status;
    if (tg_attr_int(p, "deterministic"))
        return tg_decline(planner, "adds to dq in no fixed order");
    if (f->mask.dtype)
        return tg_decline(planner, "takes no mask");
    if (f->dropout.is_on)
        return tg_decline(planner, "has no dropout");
    if (!tgi_has_readable_rows(grad))
        return tg_decline(planner, "needs grad with rows that are contiguous and 16-byte aligned");
    return TG_OK;
}

static tg_launch pass_over(const tg_kernel *kernel, const tg_tensor *rows, int width, int run) {
    int height = width > 64 ? PASS_ROWS : 2 * PASS_ROWS;
    return (tg_launch){.kernel = kernel,
                       .tile = {height, width},
                       .blocks = tg_ceil_div(rows->shape[2], height),
                       .slices = rows->shape[0] * rows->shape[1],
                       .map = TG_MAP_ROWS,
                       .threads = PASS_THREADS,
                       .threads_per_row = width / run,
                       .run = run};
}

/* A step that fails makes the later ones fail too. */
tg_status tgi_plan_backward_on_hopper(tg_planner *planner, const tg_problem *p, tgi_backward_notes notes) {
    tgi_fmha f = tgi_forward_of(p);
    tg_tensor grad = tgi_grouped(p, p->in[TGI_GRAD]);
    tg_status status = accepts(planner, p, &f, &grad);
    if (status != TG_OK)
        return status;
    int width = tgi_head_tile(tg_cols(&f.q) > tg_cols(&f.v) ? &f.q : &f.v);
    if (width == 64 && notes.k_starts && f.rule.capping)
        return tg_decline(planner,
                          "has no registers for packed sequences with a soft cap and heads of up to 64");
    int keys = width == 256 ? 64 : 128, n = width == 64 ? 128 : 64;
    int64_t batches = f.q.shape[0], group = f.q.shape[2], queries = f.q.shape[3], all_keys = f.k.shape[3];
    const int64_t padded[] = {batches, tg_dim(p, "Hq"), tg_ceil_div(queries, n) * n, width};
    tg_tensor sums = tg_scratch(planner, TG_F32, 4, padded), deltas = tg_scratch(planner, TG_F32, 3, padded),
              exponents = tg_scratch(planner, TG_F32, 3, padded);
    notes.delta = tg_narrow(&deltas, -1, 0, queries);
    notes.tops = tg_scratch(planner, TG_F32, 3, p->in[TGI_LSE]->shape);
    notes.logs = tg_scratch(planner, TG_F32, 3, p->in[TGI_LSE]->shape);
    notes.trouble = tg_scratch(planner, TG_F32, 1, (int64_t[]){1});
    tgi_hopper_jobs jobs = {.kv_heads = batches * tg_dim(p, "Hkv"),
                            .slices_per_head = 1,
                            .tiles = notes.k_starts ? tgi_packed_tiles(all_keys, keys, notes.k_starts)
                                                    : tg_ceil_div(all_keys, keys),
                            .bytes_per_head = (notes.k_starts ? queries / tg_cols(notes.k_starts) : queries) *
                                              width * (2 + 2 + 4)};
    tgi_schedule_jobs(planner, &jobs);

    tg_launch launch = pass_over(&prepare_kernel, &sums, width, 4);
    tg_record(planner, &launch,
              TG_ARGS(tg_arg_view(p->in[TGI_GRAD]), tg_arg_view(p->in[TGI_O]), tg_arg_column(p->in[TGI_LSE]),
                      tg_arg_column(&deltas), tg_arg_column(&exponents), tg_arg_view(&sums),
                      tg_arg_column(&notes.tops), tg_arg_column(&notes.logs), tg_arg_view(&notes.trouble),
                      tg_arg_float(tgi_coarse_lse(p))));

    /* q, grad, lse and delta; then k, v and two tiles of gradients. */
    int stage_bytes = 2 * n * (2 * width + 4), held_bytes = 2 * 2 * (keys * width + SCORE_ROWS * n);
    launch = (tg_launch){.kernel = &main_kernel,
                         .tile = {keys, n, width, DEPTH},
                         .blocks = jobs.blocks,
                         .map = TG_MAP_MMA,
                         .threads = 2 * SCORE_ROWS,
                         .producer_threads = 128,
                         .blocks_per_sm = 1,
                         .shared_bytes =
                             DEPTH * stage_bytes + held_bytes + (keys == SCORE_ROWS ? OUTBOX_BYTES : 0)};
    tg_record(planner, &launch,
              TG_ARGS(tg_arg_staged(p->in[TGI_K], keys, width), tg_arg_staged(p->in[TGI_V], keys, width),
                      tg_arg_staged(p->in[TGI_Q], n, width), tg_arg_staged(p->in[TGI_GRAD], n, width),
                      tg_arg_staged(p->out[TGI_DK], 16, 64), tg_arg_staged(p->out[TGI_DV], 16, 64),
                      tg_arg_view(&notes.trouble), tg_arg_pointer(&exponents), tg_arg_pointer(&deltas),
                      tg_arg_pointer(&sums), tg_arg_index_view(f.kv_lens), tg_arg_index_view(notes.q_starts),
                      tg_arg_index_view(notes.k_starts), tg_arg_int(tg_dim(p, "Hkv")), tg_arg_int(group),
                      TGI_SCORING_ARGS(f.rule), tg_arg_const(f.rule.window > 0), TGI_SCHEDULE_ARGS(jobs)));

    launch = pass_over(&round_kernel, p->out[TGI_DQ], width, 8);
    status = tg_record(planner, &launch,
                       TG_ARGS(tg_arg_view(&sums), tg_arg_view(p->out[TGI_DQ]), tg_arg_view(&notes.trouble),
                               tg_arg_float(f.rule.scale)));
    return status == TG_OK ? tgi_plan_backward_end(planner, p, &notes) : status;
}
