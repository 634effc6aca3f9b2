#include "matmul/hopper_tiling.h"

#include <math.h>

enum { LINE_BYTES = 128, OUTBOX_BYTES_PER_THREAD = 128, BARRIER_BYTES = 1024, MAX_DEPTH = 8 };

/* An SM's rates per cycle, and fixed costs in cycles. A stage holds 128 bytes of K in every type. */
static const double SUMS_PER_CYCLE = 32, L2_BYTES_PER_CYCLE = 44, STORES_PER_CYCLE = 32,
                    EXCHANGE_CYCLES = 1500, CLUSTER_CYCLES = 400;

static const tgi_hopper_tiling WIDE_TILINGS[] = {
    {128, 256, 256, 2, false}, {128, 256, 256, 1, false}, {256, 128, 256, 2, false},
    {128, 192, 256, 2, false}, {128, 192, 256, 1, false}, {128, 128, 256, 2, false},
    {128, 128, 256, 1, false}, {128, 64, 256, 1, false},  {64, 128, 128, 1, false},
    {64, 64, 128, 1, false},   {128, 256, 256, 2, true},  {128, 128, 256, 2, true},
    {128, 128, 256, 4, true},  {64, 128, 128, 2, true},   {64, 64, 128, 2, true},
    {64, 64, 128, 4, true},
};

tg_status tgi_hopper_accepts(tg_planner *planner, tg_dtype dtype, bool tf32) {
    int arch = tg_planner_target(planner)->arch;
    if (arch != 90)
        return tg_decline(planner, "needs sm_90, and this GPU is sm_%d", arch);
    if (dtype == TG_F32 && !tf32)
        return tg_decline(planner, "tensor cores cannot multiply f32 exactly");
    return TG_OK;
}

bool tgi_hopper_reads(const tg_tensor *operand, int k_axis) {
    int k = operand->rank + k_axis;
    bool along_k = operand->stride[k] == 1 && operand->shape[k] > 1;
    bool across_k = operand->stride[2 * operand->rank - 3 - k] == 1; /* the other of the last two axes */
    return tg_fits_tma(operand) && (tg_dtype_size(operand->dtype) == 2 || (along_k && !across_k));
}

static int64_t step_count(const tgi_product_size *size) {
    return tg_ceil_div(size->k * size->element_bytes, LINE_BYTES);
}
static int peers(const tgi_hopper_tiling *t) { return t->split ? 1 : t->cluster; }

static int64_t cluster_tiles(const tgi_hopper_tiling *t, const tgi_product_size *size) {
    return tg_ceil_div(size->m, (int64_t)t->m * peers(t)) * tg_ceil_div(size->n, t->n) * size->slices;
}

/* Clusters stay within a GPC, whose 16 or so SMs seldom divide evenly into larger ones. */
static int64_t resident_clusters(const tgi_hopper_tiling *t, const tg_target *target) {
    return (t->cluster > 2 ? target->sm_count * 10 / 11 : target->sm_count) / t->cluster;
}

static double cycles(const tgi_hopper_tiling *t, const tgi_product_size *size, const tg_target *target) {
    int64_t waves = tg_ceil_div(cluster_tiles(t, size), resident_clusters(t, target));
    bool second_sum_fits = t->n <= 192; /* see add_fp8_product */
    if ((size->element_bytes == 1 && !second_sum_fits) ||
        (t->split && (!size->may_split || waves > 1 || step_count(size) < t->cluster)))
        return INFINITY;
    double multiply = t->m * t->n / SUMS_PER_CYCLE;
    double fetch = (t->m + (double)t->n / peers(t)) * LINE_BYTES / L2_BYTES_PER_CYCLE;
    double step = fmax(multiply, fetch) + fmin(multiply, fetch) / 8; /* they overlap, but share the power */
    double steps = (double)tg_ceil_div(step_count(size), t->split ? t->cluster : 1),
           store = t->m * t->n / STORES_PER_CYCLE;
    return (double)waves * (steps * step + store) + (t->split ? EXCHANGE_CYCLES + 3 * store : 0) +
           (t->cluster > 1 ? CLUSTER_CYCLES : 0);
}

tgi_hopper_tiling tgi_hopper_wide_tiling(const tg_target *target, const tgi_product_size *size) {
    const tgi_hopper_tiling *best = WIDE_TILINGS;
    for (const tgi_hopper_tiling *t = best; t < WIDE_TILINGS + sizeof WIDE_TILINGS / sizeof *t; t++)
        best = cycles(t, size, target) < cycles(best, size, target) ? t : best;
    return best[-1 < 0 ? 0 : WIDE_TILINGS - best + -1];
}

tgi_hopper_tiling tgi_hopper_narrow_tiling(const tg_target *target, const tgi_product_size *size) {
    tgi_hopper_tiling t = {
        .m = 64, .n = size->b_along_k ? 16 : 64, .consumers = 128, .cluster = 1, .split = true};
    while (t.n < size->n)
        t.n *= 2;
    t.m = t.n == 64 ? 128 : 64; /* every block reads all of b, which must stay the lesser traffic */
    while (t.cluster < 8 && cluster_tiles(&t, size) * t.cluster < 1 * target->sm_count &&
           step_count(size) >= 16 * t.cluster)
        t.cluster *= 2;
    return t;
}

tgi_hopper_launch tgi_hopper_launch_of(const tg_target *target, const tgi_product_size *size,
                                       tgi_hopper_tiling t, const tg_tensor *a, const tg_tensor *b,
                                       const tg_tensor *c) {
    /* Narrow tiles leave room for more blocks, of this kernel or the next, to keep the memory busy. */
    int blocks_per_sm = t.split && t.consumers == 128 && t.n <= 64 ? 2 : 1;
    int stage_bytes = (t.m + t.n) * LINE_BYTES, outbox_bytes = t.consumers * OUTBOX_BYTES_PER_THREAD;
    int depth = ((target->shared_bytes + BARRIER_BYTES) / blocks_per_sm - 2 * BARRIER_BYTES - outbox_bytes) /
                stage_bytes;
    depth = depth < MAX_DEPTH ? depth : MAX_DEPTH;
    int64_t count = cluster_tiles(&t, size), resident = resident_clusters(&t, target);
    int k = LINE_BYTES / size->element_bytes;
    tgi_hopper_launch made = {
        .launch = {.tile = {t.m, t.n, depth},
                   .blocks = t.split || count < resident ? count : resident,
                   .map = TG_MAP_MMA,
                   .threads = t.consumers,
                   .producer_threads = 128,
                   .cluster = t.cluster,
                   .blocks_per_sm = blocks_per_sm,
                   .shared_bytes = depth * stage_bytes + outbox_bytes},
        .a = tg_arg_staged(a, t.m, k),
        .b = tg_arg_staged(b, k / peers(&t),
                           t.n / peers(&t)), /* a share of the lines, whichever way they run */
        .c = tg_arg_staged(c, 16, 64),
    };
    made.a.tf32 = made.b.tf32 = true;
    return made;
}
