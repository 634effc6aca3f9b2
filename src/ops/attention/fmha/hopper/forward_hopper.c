/* Plans fmha_hopper.cu. */
#include "attention/fmha/hopper/hopper_jobs.h"

enum { PANEL = 64, DEPTH = 2, BARRIER_BYTES = 1024, OUTBOX_BYTES_PER_ROW = 256 };

static const tg_kernel kernel = {.name = "fmha_hopper", .file = "attention/fmha/hopper/fmha_hopper.cu"};

typedef struct tiling {
    int m, n, d, dv, q_depth;
    bool q_in_registers;
} tiling;

static int shared_bytes(const tiling *t) {
    return 2 * (t->q_depth * t->m * t->d + DEPTH * t->n * (t->d + t->dv)) + t->m * OUTBOX_BYTES_PER_ROW;
}

static tiling choose_tiling(const tgi_fmha *f, const tg_target *target) {
    tiling t = {.m = 128,
                .n = 128,
                .d = (int)tg_ceil_div(tg_cols(&f->q), PANEL) * PANEL,
                .dv = (int)tg_ceil_div(tg_cols(&f->v), PANEL) * PANEL};
    if (f->mask.dtype)
        t.n = t.dv > 128 ? 32 : 64; /* the mask's tile needs registers too */
    else if (t.dv > 128 || t.d > 192)
        t.n = 64;
    else if (t.d > 128)
        t.n = 96;
    else if (t.d == 64 && t.dv == 64)
        t.m = 192; /* the softmax takes as long as the products, so a third warpgroup helps */
    t.q_in_registers = t.m == 128 && t.d <= 128 && t.dv <= 128;
    t.q_depth = 2;
    if (t.q_in_registers || shared_bytes(&t) + BARRIER_BYTES > target->shared_bytes)
        t.q_depth = 1;
    return t;
}

tg_status tgi_plan_fmha_hopper(tg_planner *planner, const tgi_fmha *f) {
    tg_status status = tgi_fmha_hopper_accepts(planner, f);
    if (status != TG_OK)
        return status;
    if (f->rule.scale < 1e-30 && f->rule.soft_cap == 0 && !f->mask.dtype)
        return tg_decline(planner, "needs a positive scale, and got %g", f->rule.scale);
    const tg_target *target = tg_planner_target(planner);
    tiling t = choose_tiling(f, target);
    tgi_hopper_jobs jobs = {.kv_heads = f->q.shape[0] * f->q.shape[1],
                            .slices_per_head = f->q.shape[2],
                            .tiles = tgi_query_tiles(f, t.m),
                            .bytes_per_head = 2 * f->longest * (tg_cols(&f->k) + tg_cols(&f->v))};
    status = tgi_schedule_jobs(planner, &jobs);
    tg_launch launch = {.kernel = &kernel,
                        .tile = {t.m, t.n, t.d, t.dv, t.q_depth},
                        .blocks = jobs.blocks,
                        .map = TG_MAP_MMA,
                        .threads = 2 * t.m,
                        .producer_threads = 128,
                        .blocks_per_sm = 1,
                        .shared_bytes = shared_bytes(&t)};
    return status != TG_OK
               ? status
               : tg_record(planner, &launch,
                           TG_ARGS(tg_arg_staged(&f->q, t.m, t.d), tg_arg_staged(&f->k, t.n, t.d),
                                   tg_arg_staged(&f->v, t.n, t.dv), tg_arg_staged(&f->o, 16, PANEL),
                                   tg_arg_view(tgi_present(&f->lse)), TGI_MASK_ARGS(&f->mask),
                                   tg_arg_view(f->sinks), tg_arg_index_view(f->kv_lens),
                                   tg_arg_index_view(f->q_starts), tg_arg_index_view(f->k_starts),
                                   tg_arg_int(tgi_heads(f)), TGI_SCORING_ARGS(f->rule),
                                   tg_arg_const(f->rule.window > 0), tg_arg_const(t.q_in_registers),
                                   TGI_SCHEDULE_ARGS(jobs)));
}
