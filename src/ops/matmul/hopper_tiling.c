#include "matmul/hopper_tiling.h"

#include <math.h>
#include <stdio.h>

enum { LINE_BYTES = 128, SLOT_BYTES_PER_THREAD = 64, BARRIER_BYTES = 1024, MAX_DEPTH = 8 };

/* An SM's rates per cycle, and costs in cycles, fitted to an H100's times on random shapes. */
static const double SUMS_PER_CYCLE = 32, REQUESTS_PER_CYCLE = 0.62, LEAST_BUSY = 0.75;
static const double STORES_PER_CYCLE = 9, DEFERRED_STORES_PER_CYCLE = 30, SHALLOW_RING_COST = 1.06;
static const double SHORTEST_STEP = 220, SHORTEST_SHARED_STEP = 300, CLUSTER_CYCLES = 600,
                    SPLIT_CYCLES = 3000;

// clang-format off
static const tgi_hopper_tiling TILINGS[] = {
    {128, 256, 2, 1, 1}, {128, 256, 2, 2, 1}, {128, 256, 1, 1, 1}, {128, 256, 1, 1, 2},
    {256, 192, 1, 2, 1}, {256, 128, 1, 2, 1}, {192, 192, 2, 1, 1},
    {128, 192, 2, 1, 1}, {128, 192, 2, 2, 1}, {128, 192, 1, 1, 1}, {128, 160, 2, 1, 1}, {128, 160, 2, 2, 1},
    {128, 128, 2, 1, 1}, {128, 128, 2, 2, 1}, {128, 128, 1, 1, 2}, {128, 96, 2, 2, 1},
    {64, 128, 2, 1, 1},  {64, 128, 2, 2, 1},  {64, 128, 1, 1, 1},  {64, 96, 2, 1, 1},   {64, 96, 1, 1, 2},
    {128, 128, 1, 1, 3}, {128, 192, 1, 1, 4}, {64, 128, 1, 1, 2},
    {64, 64, 1, 1, 1},   {64, 64, 1, 1, 2},   {64, 64, 1, 1, 4},   {64, 32, 1, 1, 1},
};
// clang-format on
enum { TILING_COUNT = sizeof TILINGS / sizeof *TILINGS, OFFERED = 10 };

tg_status tgi_hopper_accepts(tg_planner *planner, tg_dtype dtype, bool tf32) {
    int arch = tg_planner_target(planner)->arch;
    if (arch != 90)
        return tg_decline(planner, "needs sm_90, and this GPU is sm_%d", arch);
    if (dtype == TG_F32 && !tf32)
        return tg_decline(planner, "tensor cores cannot multiply f32 exactly");
    return TG_OK;
}

/* Whether its lines run along `axis`, which is one of the last two. */
static bool runs_along(const tg_tensor *t, int axis) {
    bool row_major = t->stride[t->rank - 1] == 1 && tg_cols(t) > 1;
    return axis == -1 ? row_major : !row_major && t->stride[t->rank - 2] == 1 && t->shape[t->rank - 2] > 1;
}

bool tgi_hopper_reads(const tg_tensor *operand, int k_axis) {
    return tg_fits_tma(operand) && (tg_dtype_size(operand->dtype) == 2 || runs_along(operand, k_axis));
}

/* The L2 serves aligned blocks of 128 bytes, so a line that straddles two costs more than twice as much. */
static double requests_per_line(const tg_tensor *t) {
    int64_t pitch = t->stride[t->rank - (runs_along(t, -2) ? 1 : 2)] * (int64_t)tg_dtype_size(t->dtype);
    double straddling = 1 - (double)(1 << __builtin_ctzll((uint64_t)pitch | LINE_BYTES)) / LINE_BYTES;
    return 1 + 1.7 * straddling;
}

tgi_product_size tgi_product_size_of(const tg_tensor *a, const tg_tensor *b) {
    return (tgi_product_size){.m = a->shape[a->rank - 2],
                              .n = tg_cols(b),
                              .k = tg_cols(a),
                              .slices = b->rank == 3 ? b->shape[0] : 1,
                              .element_bytes = (int)tg_dtype_size(a->dtype),
                              .b_along_k = runs_along(b, -2),
                              .may_split = true,
                              .a_requests = requests_per_line(a),
                              .b_requests = requests_per_line(b)};
}

static int cluster_size(const tgi_hopper_tiling *t) { return t->down * t->across * t->split; }
static int consumers(const tgi_hopper_tiling *t) { return t->m == 256 ? 256 : 2 * t->m; }

static int64_t cluster_tiles(const tgi_hopper_tiling *t, const tgi_product_size *size) {
    return tg_ceil_div(size->m, (int64_t)t->m * t->down) * tg_ceil_div(size->n, (int64_t)t->n * t->across) *
           size->slices;
}

/* Clusters stay within a GPC, whose 16 or so SMs seldom divide evenly into larger ones. */
static int64_t resident_clusters(const tgi_hopper_tiling *t, const tg_target *target) {
    return (cluster_size(t) > 2 ? target->sm_count * 10 / 11 : target->sm_count) / cluster_size(t);
}

/* Elements of K per stage. A lone warpgroup has no other to hide its loop behind, so it takes longer
 * steps. */
static int k_step(const tgi_hopper_tiling *t, const tgi_product_size *size) {
    return (t->m == 64 ? 2 : 1) * LINE_BYTES / size->element_bytes;
}

static bool is_possible(const tgi_hopper_tiling *t, const tgi_product_size *size, const tg_target *target) {
    int sum_registers = t->m * t->n / consumers(t), spare = (consumers(t) == 384 ? 128 : 192) - sum_registers;
    bool splits = size->may_split && cluster_tiles(t, size) <= resident_clusters(t, target) &&
                  size->k >= (int64_t)t->split * k_step(t, size);
    return (t->n % 64 == 0 || size->b_along_k) && (t->split == 1 || splits) &&
           (!size->in_groups || spare > 0) &&
           (size->element_bytes > 1 || t->n / 2 <= spare); /* see add_fp8_product */
}

static double cycles(const tgi_hopper_tiling *t, const tgi_product_size *size, const tg_target *target) {
    double count = (double)cluster_tiles(t, size), waves = ceil(count / (double)resident_clusters(t, target));
    /* The SMs that are busy share the L2, and one alone can take only a little more than its share. */
    double busy = fmax(count * cluster_size(t) / waves / target->sm_count, LEAST_BUSY);
    /* Per 128 bytes of K. The two overlap, but slow each other where they are close. */
    double multiply =
        fmax(t->m * t->n / SUMS_PER_CYCLE, t->down * t->across > 1 ? SHORTEST_SHARED_STEP : SHORTEST_STEP);
    double fetch =
        (t->m * size->a_requests / t->across + t->n * size->b_requests / t->down) * busy / REQUESTS_PER_CYCLE;
    double step = sqrt(hypot(multiply * multiply, fetch * fetch));
    double steps = ceil((double)size->k * size->element_bytes / LINE_BYTES / t->split);
    /* The largest tiles leave no registers for a Backlog, and little room for stages. */
    bool crowded = t->m * t->n > 128 * 256;
    bool defers = !crowded && t->n % 64 == 0 && t->split == 1 && size->element_bytes == 2 && !size->in_groups;
    double store = t->m * t->n / (defers ? DEFERRED_STORES_PER_CYCLE : STORES_PER_CYCLE);
    return waves * (steps * step * (crowded ? SHALLOW_RING_COST : 1) + store) +
           (t->split > 1 ? SPLIT_CYCLES : 0) + (cluster_size(t) > 1 ? CLUSTER_CYCLES : 0);
}

/* With so few columns the time goes into reading a, so what counts is that most SMs do. */
static tgi_hopper_tiling narrow_tiling(const tg_target *target, const tgi_product_size *size) {
    tgi_hopper_tiling t = {64, size->n <= 16 ? 16 : 32, 1, 1, 1};
    while (t.split < 8 && cluster_tiles(&t, size) * t.split * 10 < (int64_t)target->sm_count * 7 &&
           size->k >= (int64_t)8 * t.split * k_step(&t, size))
        t.split *= 2;
    return t;
}

/* The narrow tile with each other split that K has room for. */
static int list_narrow(const tg_target *target, const tgi_product_size *size, tgi_hopper_tiling *list) {
    int count = 1;
    tgi_hopper_tiling t = list[0] = narrow_tiling(target, size);
    for (t.split = 1; t.split <= 8 && size->k >= (int64_t)t.split * k_step(&t, size); t.split *= 2)
        if (t.split != list[0].split)
            list[count++] = t;
    return count;
}

/* The possible ones, the cheapest first. */
static int list_by_cost(const tg_target *target, const tgi_product_size *size, tgi_hopper_tiling *list) {
    int count = 0;
    for (const tgi_hopper_tiling *t = TILINGS; t < TILINGS + TILING_COUNT; t++) {
        if (!is_possible(t, size, target))
            continue;
        int place = count++;
        for (; place > 0 && cycles(t, size, target) < cycles(&list[place - 1], size, target); place--)
            list[place] = list[place - 1];
        list[place] = *t;
    }
    return count;
}

tgi_hopper_tiling tgi_hopper_tiling_for(tg_planner *planner, const tgi_product_size *size) {
    tgi_hopper_tiling list[TILING_COUNT];
    bool narrow = size->n <= TGI_NARROW_PRODUCT && size->b_along_k && size->may_split;
    int count = (narrow ? list_narrow : list_by_cost)(tg_planner_target(planner), size, list);
    tg_config configs[OFFERED];
    count = count < OFFERED ? count : OFFERED;
    for (int i = 0; i < count; i++)
        snprintf(configs[i].name, sizeof configs[i].name, "%dx%d, cluster %dx%dx%d", list[i].m, list[i].n,
                 list[i].down, list[i].across, list[i].split);
    return list[tg_choose_config(planner, configs, count)];
}

tgi_hopper_launch tgi_hopper_launch_of(const tg_target *target, const tgi_product_size *size,
                                       tgi_hopper_tiling t, const tg_tensor *a, const tg_tensor *b,
                                       const tg_tensor *c) {
    /* A narrow tile leaves room for a second block, of this kernel or the next, to keep the memory busy. */
    int blocks_per_sm = t.n <= TGI_NARROW_PRODUCT ? 2 : 1, k = k_step(&t, size),
        slots = t.m == 128 && t.n == 192 ? 3 : 2;
    int stage_bytes = (t.m + t.n) * k * size->element_bytes,
        outbox_bytes = t.n % 64 ? 0 : consumers(&t) * slots * SLOT_BYTES_PER_THREAD;
    int room = (target->shared_bytes + BARRIER_BYTES) / blocks_per_sm - 2 * BARRIER_BYTES - outbox_bytes;
    int depth = room / stage_bytes < MAX_DEPTH ? room / stage_bytes : MAX_DEPTH;
    int64_t count = cluster_tiles(&t, size), resident = resident_clusters(&t, target) * blocks_per_sm;
    /* As many waves, with fewer SMs drawing power. */
    resident = tg_ceil_div(count, tg_ceil_div(count, resident));
    /* A thread block fetches its share of a tile's lines, whichever way those run. */
    tgi_hopper_launch made = {
        .launch = {.tile = {t.m, t.n, k, t.down, t.across, depth, slots},
                   .blocks = t.split > 1 ? count : resident,
                   .map = TG_MAP_MMA,
                   .threads = consumers(&t),
                   .producer_threads = 128,
                   .cluster = cluster_size(&t),
                   .blocks_per_sm = blocks_per_sm,
                   .shared_bytes = depth * stage_bytes + outbox_bytes},
        .a = tg_arg_staged(a, t.m / t.across, k / t.across),
        .b = tg_arg_staged(b, k / t.down, t.n / t.down),
        .c = tg_arg_staged(c, 16, 64),
    };
    made.a.tf32 = made.b.tf32 = true;
    return made;
}
