#include "attention/fmha/hopper/hopper_jobs.h"

enum { MAX_ROWS = 1 << 29 };

tg_status tgi_fmha_hopper_accepts(tg_planner *planner, const tgi_fmha *f) {
    if (tg_planner_target(planner)->arch != 90)
        return tg_decline(planner, "needs sm_90, and this GPU is sm_%d", tg_planner_target(planner)->arch);
    if (f->q.dtype == TG_F32)
        return tg_decline(planner, "takes f16 and bf16, not f32");
    if (!tgi_has_readable_rows(&f->q) || !tgi_has_readable_rows(&f->k) || !tgi_has_readable_rows(&f->v))
        return tg_decline(
            planner, "needs q, k and v with rows that are contiguous and 16-byte aligned, and not empty");
    if (f->q.shape[3] > MAX_ROWS || f->k.shape[3] > MAX_ROWS)
        return tg_decline(planner, "takes up to 2^29 queries and keys");
    return TG_OK;
}

tg_status tgi_schedule_jobs(tg_planner *planner, tgi_hopper_jobs *jobs) {
    static const tg_kernel clear = {.name = "clear_counter", .file = "attention/fmha/hopper/jobs_hopper.cuh"};
    const tg_target *target = tg_planner_target(planner);
    int64_t slices = jobs->kv_heads * jobs->slices_per_head;
    if (slices > INT32_MAX / jobs->tiles)
        return tg_decline(planner, "takes fewer than 2^31 tiles");
    jobs->section = tgi_section(planner, jobs->kv_heads, jobs->bytes_per_head) * jobs->slices_per_head;

    bool is_one_wave = slices * jobs->tiles <= target->sm_count;
    jobs->blocks = is_one_wave ? slices * jobs->tiles : target->sm_count;
    if (is_one_wave) {
        jobs->counter = tg_arg_pointer(NULL);
        jobs->counter.tensor.dtype = TG_I32;
        return TG_OK;
    }
    tg_tensor counter = tg_scratch(planner, TG_I32, 0, NULL);
    jobs->counter = tg_arg_pointer(&counter);
    return tg_record(planner, &(tg_launch){.kernel = &clear, .blocks = 1, .threads = 1},
                     TG_ARGS(jobs->counter));
}
