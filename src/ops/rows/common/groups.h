/* The plan's side of groups_tile.h, which top_k and sample share. */
#ifndef TILEGYM_OPS_ROWS_GROUPS_H
#define TILEGYM_OPS_ROWS_GROUPS_H

#include <string.h>
#include <tilegym/tiling.h>

enum { TGI_LEAST_GROUP = 8, TGI_GREATEST_GROUP = 128 };

/* How many zero bits end the key of every value of this type. */
static inline int tgi_spare_key_bits(tg_dtype dtype) {
    return dtype == TG_BF16 ? 16 : dtype == TG_F16 ? 13 : 0;
}

static inline tg_dtype tgi_index_type(int64_t extent) { return extent <= INT32_MAX ? TG_I32 : TG_I64; }

/* Scratch with the rows of `x`. */
static inline tg_tensor tgi_scratch_rows(tg_planner *planner, const tg_tensor *x, tg_dtype dtype,
                                         int64_t cols) {
    int64_t shape[TG_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    shape[x->rank - 1] = cols;
    return tg_scratch(planner, dtype, x->rank, shape);
}

/* As TG_ARGS, but they may be changed. */
#define TGI_ARGS(...) ((tg_arg[]){__VA_ARGS__, {.kind = TG_ARG_END}})

/* Records a launch that has `across` blocks for each `down` rows of its first view. */
static inline tg_status tgi_record_along_rows(tg_planner *planner, tg_launch launch, int down, int64_t across,
                                              tg_arg *args) {
    tg_stack_rows(args);
    const tg_tensor *x = &args[0].tensor;
    launch.blocks = tg_ceil_div(x->shape[x->rank - 2], down) * across;
    launch.slices = tg_slice_count(x);
    return tg_record(planner, &launch, args);
}

/* For `template <int GROUPS, int SIZE>` that finds maxima. The size makes about as many groups as the k best
 * of them have elements, which leaves the least to look through. */
static inline tg_launch tgi_maxima_launch(const tg_planner *planner, const tg_kernel *kernel, int64_t cols,
                                          int64_t k) {
    enum { THREADS = 256, HELD = 16 };
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    int size = TGI_LEAST_GROUP;
    while (size < TGI_GREATEST_GROUP && cols / size / size >= 2 * k)
        size *= 2;
    return (tg_launch){.kernel = kernel,
                       .tile = {THREADS * HELD / size, size},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .threads_per_row = size / TGI_LEAST_GROUP,
                       .run = TGI_LEAST_GROUP};
}

/* With a few more groups that hold only padding, so that the rows of maxima are aligned. */
static inline int64_t tgi_group_count(int64_t cols, int size) {
    return tg_ceil_div(cols, (int64_t)size * TGI_LEAST_GROUP) * TGI_LEAST_GROUP;
}

/* How many bits of a key cut_of_top finds in each pass. On `cutile`, each value of those bits costs a sum. */
static inline int tgi_digit_bits(const tg_planner *planner) {
    return tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR ? 2 : 8;
}

/* For `template <int COLS, int DIGIT_BITS>` that passes over one row a few times. Where rows are few and
 * long, a cluster shares each. */
static inline tg_launch tgi_counting_launch(const tg_planner *planner, const tg_kernel *kernel, int64_t rows,
                                            int64_t cols) {
    enum { FEWEST_THREADS = 128, MOST_THREADS = 512, GREATEST_CLUSTER = 8 };
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    const tg_target *target = tg_planner_target(planner);
    bool is_tile_ir = tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR;
    int threads = FEWEST_THREADS, cluster = 1;
    while (!is_tile_ir && threads < MOST_THREADS && threads * TGI_LEAST_GROUP < cols &&
           rows * threads < 2 * (int64_t)target->sm_count * MOST_THREADS)
        threads *= 2;
    /* A cluster's exchanges are slow, so it pays only on a long row or on a GPU that is nearly idle. */
    int most_steps_alone = rows * 2 * GREATEST_CLUSTER <= target->sm_count ? 2 : 8;
    bool is_shared = !is_tile_ir && target->arch >= 90 &&
                     tg_ceil_div(cols, (int64_t)threads * TGI_LEAST_GROUP) > most_steps_alone;
    while (is_shared && cluster < GREATEST_CLUSTER && cluster * threads * TGI_LEAST_GROUP < cols &&
           rows * cluster * 2 <= target->sm_count)
        cluster *= 2;
    return (tg_launch){.kernel = kernel,
                       .tile = {cluster * threads * TGI_LEAST_GROUP, tgi_digit_bits(planner)},
                       .map = TG_MAP_ROWS,
                       .threads = threads,
                       .threads_per_row = threads,
                       .run = TGI_LEAST_GROUP,
                       .cluster = cluster};
}

#endif
