#include "norms/group_norm/groups.h"

#include "common/column_sums.h"
#include "common/family.h"

TG_TILE_KERNEL(group_norm);
TG_TILE_KERNEL(group_norm_backward);

/* [B, C, S] as [B, groups, a group's channels, S]. */
static tg_arg by_group(const tg_problem *p, const tg_tensor *images) {
    tg_tensor split = *images;
    split.rank = 4;
    split.shape[3] = images->shape[2];
    split.stride[3] = images->stride[2];
    split.shape[1] = tg_attr_int(p, "groups");
    split.shape[2] = images->shape[1] / split.shape[1];
    split.stride[2] = images->stride[1];
    split.stride[1] = images->stride[1] * split.shape[2];
    return tg_arg_view(&split);
}

/* The same of [C] or [B, C], with one column. */
static tg_arg by_channel(const tg_problem *p, const tg_tensor *values) {
    if (!values)
        return tg_arg_view(NULL);
    tg_tensor images = tg_view(values->data, values->dtype, values->device, 3,
                               (int64_t[]){tg_dim(p, "B"), tg_dim(p, "C"), 1});
    images.stride[0] = values->rank == 2 ? values->stride[0] : 0;
    images.stride[1] = values->stride[values->rank - 1];
    return by_group(p, &images);
}

/* [B, groups] as slices of one element. */
static tg_arg one_per_group(const tg_tensor *values) {
    if (!values)
        return tg_arg_view(NULL);
    tg_tensor column = tg_arg_column(values).tensor;
    return tg_arg_column(&column);
}

/* A tile has as many rows as divide the channels, and more if it would be wider than they are long. */
static tg_launch plain_launch(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    enum { TILE_ELEMENTS = 4096, NARROWEST = 64, MOST_ROWS = 8 };
    const tg_tensor *groups = &args[0].tensor;
    int rows = 1;
    while (rows < MOST_ROWS && groups->shape[2] % (2 * rows) == 0)
        rows *= 2;
    int cols = TILE_ELEMENTS / rows;
    while (cols > NARROWEST && cols / 2 >= groups->shape[3])
        cols /= 2;
    return tg_tile_launch(planner, kernel, TG_SIZES({{TILE_ELEMENTS / cols, cols}}), args);
}

enum { WARPS = 4, THREADS = 32 * WARPS, MOST_RUNS = 5, RUNS_PER_THREAD = 24, MAX_CLUSTER = 8 };

/* The greatest divisor of `count` up to `most`. */
static int divisor_of(int64_t count, int most) {
    while (count % most != 0)
        most--;
    return most;
}

/* The groups that are under way must fit the L2 together, so a cluster shares a large one. A thread loads
 * four or five runs at a time, from as many channels as it can, which spares the backward most of its
 * barriers. */
static tg_launch cuda_launch(const tg_target *target, const tg_kernel *kernel, const tg_tensor *groups,
                             int run) {
    int64_t channels = groups->shape[2], length = groups->shape[3] / run;
    int down = 1; /* rows of threads */
    while (down < WARPS && channels % (2 * down) == 0)
        down *= 2;
    int cluster = 1, across = THREADS / down, rows = divisor_of(channels / down, MOST_RUNS);
    while (target->arch >= 90 && cluster < MAX_CLUSTER && 2 * cluster * across <= length &&
           channels * length > (int64_t)RUNS_PER_THREAD * THREADS * cluster)
        cluster *= 2;
    int runs = 1;
    while (2 * runs * rows <= MOST_RUNS && runs * cluster * across < length)
        runs *= 2;
    return (tg_launch){.kernel = kernel,
                       .tile = {down * rows, cluster * across * runs * run},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .threads_per_row = across,
                       .run = run,
                       .cluster = cluster,
                       .blocks_per_sm = kernel == &group_norm_kernel ? 5 : 4};
}

static tg_status plan_groups(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    const tg_tensor *groups = &args[0].tensor;
    tg_launch launch = plain_launch(planner, kernel, args);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tgi_have_aligned_rows(args) &&
        groups->shape[2] > 0) {
        tg_launch shared = cuda_launch(tg_planner_target(planner), kernel, groups, tg_row_run_length(args));
        if (shared.tile[1] <= groups->shape[3])
            launch = shared;
    }
    launch.slices = tg_slice_count(groups);
    launch.blocks = launch.slices > 0;
    return tg_record(planner, &launch, args);
}

tg_status tgi_plan_group_norm(tg_planner *planner, const tg_problem *p) {
    return plan_groups(planner, &group_norm_kernel,
                       TG_ARGS(by_group(p, p->in[0]), by_channel(p, p->in[1]), by_channel(p, p->in[2]),
                               by_group(p, p->out[0]), one_per_group(p->out[1]), one_per_group(p->out[2]),
                               tg_arg_attr("eps")));
}

tg_status tgi_plan_group_norm_backward(tg_planner *planner, const tg_problem *p) {
    tg_tensor shares[2] = {0}; /* each image's, of dweight and of dbias */
    for (int n = 0; n < 2; n++)
        if (p->out[n + 1])
            shares[n] = tg_scratch(planner, TG_F32, 2, p->in[0]->shape);
    TG_TRY(plan_groups(planner, &group_norm_backward_kernel,
                       TG_ARGS(by_group(p, p->in[0]), by_group(p, p->in[1]), one_per_group(p->in[2]),
                               one_per_group(p->in[3]), by_channel(p, p->in[4]), by_group(p, p->out[0]),
                               by_channel(p, p->out[1] ? &shares[0] : NULL),
                               by_channel(p, p->out[2] ? &shares[1] : NULL))));
    for (int n = 0; n < 2; n++)
        if (p->out[n + 1])
            TG_TRY(tgi_plan_column_sums(planner, &shares[n], p->out[n + 1]));
    return TG_OK;
}
