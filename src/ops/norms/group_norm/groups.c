#include "norms/group_norm/groups.h"

#include "common/column_sums.h"

TG_TILE_KERNEL(group_norm);
TG_TILE_KERNEL(group_norm_backward);

enum { TILE_ELEMENTS = 4096, NARROWEST = 64, MOST_ROWS = 8 };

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
static tg_status plan_groups(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    const tg_tensor *groups = &args[0].tensor;
    int rows = 1;
    while (rows < MOST_ROWS && groups->shape[2] % (2 * rows) == 0)
        rows *= 2;
    int cols = TILE_ELEMENTS / rows;
    while (cols > NARROWEST && cols / 2 >= groups->shape[3])
        cols /= 2;
    tg_launch launch = tg_tile_launch(planner, kernel, TG_SIZES({{TILE_ELEMENTS / cols, cols}}), args);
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
