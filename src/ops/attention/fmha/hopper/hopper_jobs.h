/* What the plans of the hopper attention kernels share. */
#ifndef TILEGYM_OPS_FMHA_HOPPER_JOBS_H
#define TILEGYM_OPS_FMHA_HOPPER_JOBS_H

#include "attention/fmha/call.h"

/* Declines unless the GPU is sm_90, and q, k and v are 16-bit with rows that its copy engine can read. */
tg_status tgi_fmha_hopper_accepts(tg_planner *planner, const tgi_fmha *f);

/* For take_jobs() of jobs_hopper.cuh. */
typedef struct tgi_hopper_jobs {
    int64_t kv_heads, slices_per_head, tiles;
    int64_t bytes_per_head; /* that its jobs read over and over */
    /* Set by tgi_schedule_jobs. */
    int64_t blocks, section;
    tg_arg counter;
} tgi_hopper_jobs;

/* Records the launch that clears the counter, if one is needed. */
tg_status tgi_schedule_jobs(tg_planner *planner, tgi_hopper_jobs *jobs);

#define TGI_SCHEDULE_ARGS(jobs)                                                                              \
    tg_arg_int((jobs).kv_heads *(jobs).slices_per_head), tg_arg_int((jobs).section),                         \
        tg_arg_int((jobs).tiles), (jobs).counter

#endif
