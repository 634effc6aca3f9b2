#include "ceilings.h"

#include <tilegym/inspect.h>

enum { THREADS = 256 }; /* as in ceilings.cu */

static const tg_kernel copy_kernel = {.name = "stream_copy", .file = "ceilings.cu"};

static tg_status plan_copy(tg_planner *planner, const tg_problem *p) {
    int64_t in_flight = tg_attr_int(p, "in_flight"), floats_per_block = THREADS * in_flight * 4;
    if (in_flight & (in_flight - 1) || tg_alignment(p->in[0]) < 16 || tg_alignment(p->out[0]) < 16)
        return tg_decline(planner, "it needs aligned operands, and a power of two in flight");
    tg_launch launch = {.kernel = &copy_kernel,
                        .tile = {(int32_t)in_flight},
                        .blocks = tg_dim(p, "N") / floats_per_block,
                        .threads = THREADS};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_pointer(p->in[0]), tg_arg_pointer(p->out[0])));
}

TG_IMPL(ceiling_copy, cuda, .plan = plan_copy);

typedef enum arithmetic { F32 = 1, TF32, F16, BF16, E4M3 } arithmetic; /* as in ceilings.cu */

static arithmetic arithmetic_of(const tg_problem *p) {
    switch (p->in[0]->dtype) {
    case TG_F16:
        return F16;
    case TG_BF16:
        return BF16;
    case TG_F8E4M3:
        return E4M3;
    default:
        return tg_attr_int(p, "tf32") ? TF32 : F32;
    }
}

/* A kernel, and the multiply-adds of each of its threads in one step. */
typedef struct spinner {
    const tg_kernel *kernel;
    int step_work;
} spinner;

static spinner spinner_for(arithmetic type, int arch) {
    static const tg_kernel fma = {.name = "spin_fma", .file = "ceilings.cu"};
    static const tg_kernel mma = {.name = "spin_mma", .file = "ceilings.cu"};
    static const tg_kernel wgmma = {.name = "spin_wgmma", .file = "ceilings.cu"};
    int depth = type == TF32 ? 8 : type == E4M3 ? 32 : 16; /* an instruction's K is 32 bytes */
    if (type == F32)
        return (spinner){&fma, 8 * 8 * 8};
    if (arch == 90)
        return (spinner){&wgmma, 4 * 64 * 128 * depth / 128};
    return (spinner){&mma, 4 * 4 * 16 * 8 * depth / 32};
}

enum { BLOCKS_PER_SM = 2, STEPS = 1024 };

double ceiling_flops_on_gpu(const tg_problem *p) {
    tg_target target;
    if (tg_device_target(p->in[0]->device, &target) != TG_OK)
        return 0;
    int step_work = spinner_for(arithmetic_of(p), target.arch).step_work;
    return 2.0 * target.sm_count * BLOCKS_PER_SM * THREADS * STEPS * step_work;
}

static tg_status plan_flops(tg_planner *planner, const tg_problem *p) {
    const tg_target *target = tg_planner_target(planner);
    arithmetic type = arithmetic_of(p);
    if (type != F32 && target->arch >= 100 && target->arch < 120)
        return tg_decline(planner, "mma.sync does not reach the peak of sm_%d", target->arch);
    if (type == E4M3 && target->arch < 89)
        return tg_decline(planner, "sm_%d has no fp8 arithmetic", target->arch);
    tg_launch launch = {.kernel = spinner_for(type, target->arch).kernel,
                        .tile = {type},
                        .blocks = (int64_t)target->sm_count * BLOCKS_PER_SM,
                        .threads = THREADS,
                        .blocks_per_sm = BLOCKS_PER_SM};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_pointer(p->in[0]), tg_arg_pointer(p->out[0]), tg_arg_int(STEPS)));
}

TG_IMPL(ceiling_flops, cuda, .plan = plan_flops);
