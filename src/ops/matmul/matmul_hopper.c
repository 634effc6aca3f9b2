/* Plans matmul_hopper.cu. */
#include <tilegym/op.h>

static const tg_kernel kernel = {.name = "matmul_hopper", .file = "matmul/matmul_hopper.cu"};

enum { LINE_BYTES = 128, OUTBOX_BYTES_PER_ROW = 256, BARRIER_BYTES = 1024, MAX_DEPTH = 8 };

typedef struct tiling {
    int m, n, cluster;
} tiling;

static const tiling tilings[] = {{128, 256, 2}, {128, 256, 1}, {128, 192, 2}, {128, 128, 2},
                                 {128, 128, 1}, {128, 64, 1},  {64, 128, 1},  {64, 64, 1}};

static int64_t cluster_tiles(const tiling *t, const tg_tensor *c) {
    return tg_ceil_div(c->shape[0], (int64_t)t->m * t->cluster) * tg_ceil_div(c->shape[1], t->n);
}

/* Cycles per step along K on the busiest SM: its tensor cores, or its share of the L2's bandwidth. */
static double cost(const tiling *t, const tg_tensor *c, const tg_target *target) {
    double multiply = t->m * t->n / 32.0, fetch = (t->m + (double)t->n / t->cluster) * LINE_BYTES / 40;
    int64_t waves = tg_ceil_div(cluster_tiles(t, c), target->sm_count / t->cluster);
    return (double)waves * (multiply > fetch ? multiply + fetch / 8 : fetch + multiply / 8);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    const tg_target *target = tg_planner_target(planner);
    if (target->arch != 90)
        return tg_decline(planner, "needs sm_90, and this GPU is sm_%d", target->arch);
    if (tg_dtype_size(a->dtype) != 2)
        return tg_decline(planner, "takes f16 and bf16, not %s", tg_dtype_name(a->dtype));
    if (!tg_fits_tma(a) || !tg_fits_tma(b))
        return tg_decline(planner, "needs the rows or columns of %s contiguous and 16-byte aligned",
                          tg_fits_tma(a) ? "b" : "a");

    const tiling *best = tilings;
    for (const tiling *t = tilings; t < tilings + sizeof tilings / sizeof *tilings; t++)
        best = cost(t, c, target) < cost(best, c, target) ? t : best;
    int k = LINE_BYTES / 2, stage_bytes = (best->m + best->n) * LINE_BYTES,
        outbox_bytes = best->m * OUTBOX_BYTES_PER_ROW;
    int depth = (target->shared_bytes - BARRIER_BYTES - outbox_bytes) / stage_bytes;
    depth = depth < MAX_DEPTH ? depth : MAX_DEPTH;
    int64_t count = cluster_tiles(best, c), resident = target->sm_count / best->cluster;
    tg_launch launch = {.kernel = &kernel,
                        .tile = {best->m, best->n, depth},
                        .blocks = count < resident ? count : resident,
                        .map = TG_MAP_MMA,
                        .threads = 2 * best->m,
                        .producer_threads = 128,
                        .cluster = best->cluster,
                        .blocks_per_sm = 1,
                        .shared_bytes = depth * stage_bytes + outbox_bytes};
    /* Each thread block of a cluster fetches its share of b's lines, whichever way those run. */
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(a, best->m, k),
                             tg_arg_staged(b, k / best->cluster, best->n / best->cluster),
                             tg_arg_staged(c, 16, 64)));
}

TG_IMPL(matmul, hopper, .plan = plan);
