#include "tiling/multiply/costs.h"

#include "tiling/tiling.h"

#include <math.h>

enum { LINE_BYTES = 128, SLOT_BYTES_PER_THREAD = 64, MAX_DEPTH = 8 };

/* Rates and costs in an SM's cycles, fitted to times on random shapes. A step is one line of K. The memory's
 * rate is an H200's: where an H100's slower memory is the limit, the tiling matters little. */
static const double SUMS_PER_CYCLE = 32, STEP_CYCLES = 10, FP8_STEP_CYCLES = 30;
static const double SM_LINES_PER_CYCLE = 0.58, STRADDLING_LINES_PER_CYCLE = 0.258, FETCH_LATENCY = 2080;
static const double L2_LINES_PER_SM_CYCLE = 0.387, DRAM_BYTES_PER_CYCLE = 2400;
/* Without multicast, some requests for the same line merge on their way to the L2. */
static const double UNMERGED_REQUESTS = 0.815;
/* The clock falls as the power rises, so work costs time even on SMs that would else be idle. These are for
 * all SMs together: a cycle of the tensor cores, a line from the L2, and a byte that several clusters read.
 */
static const double MULTIPLYING_COST = 0.21, LINE_COST = 0.065, SHARED_BYTE_COST = 0.0056;
static const double STORES_PER_CYCLE = 12, TURNED_STORES_PER_CYCLE = 10.5, ROUNDED_PER_CYCLE = 123,
                    PUT_ASIDE_PER_CYCLE = 38;
static const double GIVEN_SUMS_PER_CYCLE = 7.5, GIVING_CYCLES = 1660;
static const double ADDED_SUMS_PER_SM_CYCLE = 2.8, ADDING_CYCLES = 1670;
static const double LONG_TILE_BYTES = 400e3;
static const double TILE_CYCLES = 1200, CLUSTER_CYCLES = 260, SPLIT_CYCLES = 860, LAUNCH_CYCLES = 2880,
                    SLOW_FINISH = 2;

bool tgi_runs_along(const tg_tensor *t, int axis) {
    tg_order order = tg_layout_of(t, true).order;
    return axis == -1 ? order == TG_ORDER_ROWS && tg_cols(t) > 1 : order == TG_ORDER_COLS;
}

/* The L2 serves aligned blocks of 128 bytes. The copy engine is slow to fetch a line that straddles two. */
static double straddling_share(const tg_tensor *t) {
    int64_t pitch = t->stride[t->rank - (tgi_runs_along(t, -2) ? 1 : 2)] * (int64_t)tg_dtype_size(t->dtype);
    return 1 - (double)(1 << __builtin_ctzll((uint64_t)pitch | LINE_BYTES)) / LINE_BYTES;
}

tgi_product_size tgi_product_size_of(const tg_tensor *a, const tg_tensor *b) {
    return (tgi_product_size){.m = a->shape[a->rank - 2],
                              .n = tg_cols(b),
                              .k = tg_cols(a),
                              .slices = tg_slice_count(b),
                              .element_bytes = (int)tg_dtype_size(a->dtype),
                              .sums_in_pieces = TG_TYPE(a->dtype) & TG_FP8S,
                              .b_along_k = tgi_runs_along(b, -2),
                              .a_straddling = straddling_share(a),
                              .b_straddling = straddling_share(b)};
}

/* Two things that go on at once slow each other where they are close: the less, the higher `sharpness`. */
static double overlapped(double a, double b, double sharpness) {
    return pow(pow(a, sharpness) + pow(b, sharpness), 1 / sharpness);
}

static double step_cycles(const tgi_hopper_tiling *t, const tgi_product_size *size) {
    double multiply = t->m * t->n / SUMS_PER_CYCLE + (size->sums_in_pieces ? FP8_STEP_CYCLES : 0);
    double straddling = fmin(t->m, (double)size->m) * size->a_straddling / t->across +
                        fmin(t->n, (double)size->n) * size->b_straddling / t->down;
    double fetch = overlapped(straddling / STRADDLING_LINES_PER_CYCLE, (t->m + t->n) / SM_LINES_PER_CYCLE, 8);
    return overlapped(multiply, fetch, 12);
}

/* Groups differ in size, so on average half of each one's last tile is wasted. */
static double tiles_down(const tgi_hopper_tiling *t, const tgi_product_size *size) {
    double exact = (double)size->m / (t->m * t->down);
    return size->in_groups && !t->turned ? fmax(1, exact + 0.5) : ceil(exact);
}

/* The whole product's, given those of its busiest cluster. All clusters share the L2 and the memory. */
static double with_memory(double cycles, const tgi_hopper_tiling *t, const tgi_product_size *size,
                          const tg_target *target) {
    double m = (double)size->m, n = (double)size->n, k = (double)size->k;
    double bytes = (double)size->slices * size->element_bytes;
    double lines = (m * ceil(n / (t->n * t->across)) + n * tiles_down(t, size)) * k * bytes / LINE_BYTES *
                   (t->down * t->across > 1 ? 1 : UNMERGED_REQUESTS);
    cycles = overlapped(cycles, lines / (L2_LINES_PER_SM_CYCLE * target->sm_count), 12);
    cycles = overlapped(cycles, ((m + n) * k + m * n) * bytes / DRAM_BYTES_PER_CYCLE, 8);

    double rows = t->m * t->down, cols = t->n * t->across;
    double multiplying =
        tiles_down(t, size) * rows * ceil(n / cols) * cols * k * bytes / LINE_BYTES / SUMS_PER_CYCLE;
    double shared_bytes = ((n > cols ? m : 0) + (m > rows ? n : 0)) * k * bytes;
    return cycles + (MULTIPLYING_COST * multiplying + LINE_COST * lines + SHARED_BYTE_COST * shared_bytes) /
                        target->sm_count;
}

/* What the tensor cores wait for: the last tile's stores, and of the others what the backlog cannot hold. */
static double store_cycles(const tgi_hopper_tiling *t, const tgi_product_size *size, int64_t waves) {
    bool rounds = t->slots && !size->slow_finish;
    double sums = t->m * t->n, room = size->sums_in_pieces || t->turned || (size->in_groups && !rounds)
                                          ? 0
                                          : tgi_spare_registers(t) * tgi_consumers(t);
    double kept = fmin(sums, rounds                   ? 2 * room
                             : tgi_consumers(t) > 256 ? fmin(room, 32 * tgi_consumers(t))
                                                      : room);
    double rate =
        (t->turned ? TURNED_STORES_PER_CYCLE : STORES_PER_CYCLE) / (size->slow_finish ? SLOW_FINISH : 1);
    double between = kept / (rounds ? ROUNDED_PER_CYCLE : PUT_ASIDE_PER_CYCLE) + (sums - kept) / rate;
    return sums / rate + (double)(waves - 1) * (between + TILE_CYCLES);
}

/* Makes the pieces so long that the helpers end just before the owners want their sums. */
static void share_last_wave(tgi_waves *waves, const tgi_hopper_tiling *t, double steps, double step) {
    int64_t tiles = waves->tiles % waves->clusters, helpers = waves->clusters - tiles;
    if (t->pieces == 0 || tiles == 0 || (t->pieces > 1 && tiles * t->pieces > helpers))
        return;
    double turns = (double)tg_ceil_div(tiles * t->pieces, helpers);
    double giving = t->m * t->n / GIVEN_SUMS_PER_CYCLE + GIVING_CYCLES;
    double piece_steps = floor((steps - turns * giving / step) / (turns + t->pieces));
    if (piece_steps >= 1) {
        waves->shared_tiles = (int)tiles;
        waves->piece_steps = (int)piece_steps;
    }
}

static void fit_ring(tgi_waves *waves, const tgi_hopper_tiling *t, int lines, bool keeps_its_sm,
                     const tg_target *target) {
    /* A narrow tile leaves room for a second block, of this kernel or the next, to keep the memory busy. */
    waves->blocks_per_sm = t->n <= TGI_NARROW_PRODUCT && !keeps_its_sm ? 2 : 1;
    int stage = (t->m + t->n) * lines * LINE_BYTES,
        outbox = tgi_consumers(t) * t->slots * SLOT_BYTES_PER_THREAD;
    int room =
        (target->shared_bytes + TGI_BARRIER_BYTES) / waves->blocks_per_sm - 2 * TGI_BARRIER_BYTES - outbox;
    waves->depth = room / stage < MAX_DEPTH ? room / stage : MAX_DEPTH;
}

static double adding_cycles(const tgi_waves *waves, const tgi_hopper_tiling *t, const tg_target *target) {
    double sums = (double)waves->shared_tiles * tgi_cluster_size(t) * t->m * t->n;
    return t->pieces * (sums / (ADDED_SUMS_PER_SM_CYCLE * target->sm_count) + ADDING_CYCLES);
}

tgi_waves tgi_waves_of(const tgi_hopper_tiling *t, const tgi_product_size *size, const tg_target *target) {
    /* A lone warpgroup has no other to hide its loop behind, so its stages are longer. Their length
     * decides how fp8 is rounded. */
    int lines =
            t->m == 64 && !(size->is_invariant && size->sums_in_pieces && !size->has_block_scales) ? 2 : 1,
        cluster = tgi_cluster_size(t);
    int usable = tgi_sms_for_clusters(target, cluster);
    tgi_waves waves = {
        .tiles = (int64_t)(tiles_down(t, size) * (double)size->slices) *
                 tg_ceil_div(size->n, (int64_t)t->n * t->across),
        .clusters = usable > cluster ? usable / cluster : 1,
        .k_step = lines * LINE_BYTES / size->element_bytes,
    };
    /* Early launch would put two blocks on some SMs and none on others, which a long tile cannot afford.
     * Wider tiles do without, since this is one more kernel to compile. */
    bool is_long = t->n <= 16 && (double)t->m * (double)size->k * size->element_bytes >= LONG_TILE_BYTES;
    bool keeps_its_sm = (is_long && waves.tiles <= waves.clusters) || (!t->turned && size->n > t->n);
    fit_ring(&waves, t, lines, keeps_its_sm, target);
    int64_t count = tg_ceil_div(waves.tiles, waves.clusters);
    double steps = ceil((double)size->k / waves.k_step / t->split);
    double step =
        overlapped(lines * step_cycles(t, size) + STEP_CYCLES, FETCH_LATENCY / fmax(waves.depth - 1, 1), 12);
    share_last_wave(&waves, t, steps, step);
    double own_steps = (double)count * steps - t->pieces * waves.piece_steps;
    waves.cycles = LAUNCH_CYCLES + with_memory(own_steps * step, t, size, target) +
                   store_cycles(t, size, count) + adding_cycles(&waves, t, target) +
                   (t->split > 1 ? SPLIT_CYCLES : 0) + (cluster > 1 ? CLUSTER_CYCLES : 0);
    return waves;
}
