/* dx is a convolution of grad, under filters whose channels and filters have changed places.
 *
 * With a stride, only some taps ever meet a pixel. The pixels whose row and column leave the same remainders
 * by the stride are a phase, and share those taps. So each phase is a small convolution, and no step is
 * wasted. Its sums go straight to their pixels of dx. */
#include "common/stacked.h"
#include "gradients/conv2d_backward/gradients.h"

#include <tilegym/tiling.h>
#include <tilegym/windows.h>

TG_TILE_KERNEL(conv2d);
TG_TILE_KERNEL(conv2d_phases);
TG_TILE_KERNEL(copy);

/* Gives w as [taps, C, F]. */
static tg_status plan_turned_filters(tg_planner *planner, const tg_tensor *w, tg_tensor *turned) {
    tg_tensor from = *w;
    for (int axis = 0; axis < 3; axis++)
        from = tg_swap_axes(&from, axis, axis + 1);
    tg_tensor to = tg_scratch(planner, w->dtype, 4, from.shape);
    *turned = tg_view(to.data, to.dtype, to.device, 3,
                      (int64_t[]){from.shape[0] * from.shape[1], from.shape[2], from.shape[3]});
    return tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&from), tg_arg_view(&to)));
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Windows that cover the taps of every phase. */
static tg_windows phase_windows(const tg_problem *p) {
    int64_t stride = tg_attr_int(p, "stride"), padding = tg_attr_int(p, "padding");
    int64_t reach = (tg_dim(p, tg_dim(p, "R") > tg_dim(p, "S") ? "R" : "S") - 1) * tg_attr_int(p, "dilation");
    int64_t nearest = (padding - reach) / stride, span = tg_ceil_div(padding, stride) - nearest + 1;
    return (tg_windows){
        .sides = {p->in[GRAD]->shape[1], p->in[GRAD]->shape[2]},
        .out_sides = {tg_ceil_div(tg_dim(p, "H"), stride), tg_ceil_div(tg_dim(p, "W"), stride)},
        .taps = {span, span},
        .stride = 1,
        .padding = -nearest,
        .dilation = 1};
}

static tg_launch walking_launch(const tg_tensor *phases) {
    /* One block multiplies while the other stores. */
    tg_launch launch = {.kernel = &conv2d_phases_kernel,
                        .tile = {128, tg_cols(phases) > 64 ? 128 : 64, 64},
                        .slices = phases->shape[0],
                        .map = TG_MAP_MMA,
                        .threads = 128,
                        .blocks_per_sm = 2};
    launch.blocks =
        tg_ceil_div(phases->shape[1], launch.tile[0]) * tg_ceil_div(tg_cols(phases), launch.tile[1]);
    return launch;
}

static tg_status plan_phases(tg_planner *planner, const tg_problem *p, const tg_windows *windows, bool walks,
                             const tg_tensor *grad, const tg_tensor *w, const tg_tensor *dx) {
    int64_t stride = tg_attr_int(p, "stride"), height = tg_dim(p, "H"), width = tg_dim(p, "W");
    int64_t count = (stride < height ? stride : height) * (stride < width ? stride : width);
    int64_t pixels = tg_dim(p, "B") * windows->out_sides[0] * windows->out_sides[1];
    int64_t period = stride / greatest_common_divisor(stride, tg_attr_int(p, "dilation"));
    /* Only its shape counts: each slice has as many rows as a phase has pixels. */
    tg_tensor phases = {
        dx->data, dx->dtype, dx->device, 3, {count, pixels, tg_cols(dx)}, {0, dx->stride[0], 1}};
    tg_arg args[] = {tg_arg_view(grad),
                     tg_arg_view(w),
                     tg_arg_view(&phases),
                     tg_arg_view(dx),
                     tg_arg_int(height),
                     tg_arg_int(width),
                     tg_arg_int(windows->sides[0]),
                     tg_arg_int(windows->sides[1]),
                     tg_arg_attr("stride"),
                     tg_arg_attr("padding"),
                     tg_arg_attr("dilation"),
                     tg_arg_int(tg_dim(p, "R")),
                     tg_arg_int(tg_dim(p, "S")),
                     tg_arg_int(period),
                     tg_arg_int(-windows->padding),
                     {0}};
    if (!walks)
        return tg_plan_multiply_rows(planner, &conv2d_phases_kernel, args);
    tg_launch launch = walking_launch(&phases);
    args[0] = tg_arg_staged(grad, launch.tile[0], launch.tile[2]);
    args[1] = tg_arg_staged(w, launch.tile[1], launch.tile[2]);
    return tg_record_in_windows(planner, &launch, windows, args);
}

/* At a stride of 1 the taps run backwards. */
static tg_windows backward_windows(const tg_problem *p) {
    return (tg_windows){.sides = {p->in[GRAD]->shape[1], p->in[GRAD]->shape[2]},
                        .out_sides = {tg_dim(p, "H"), tg_dim(p, "W")},
                        .taps = {tg_dim(p, "R"), tg_dim(p, "S")},
                        .stride = 1,
                        .padding = -tg_attr_int(p, "padding"),
                        .dilation = -tg_attr_int(p, "dilation")};
}

/* Gives w as [taps, C, F] with no copy, if the copy engine can read that. */
static bool can_turn_filters(const tg_tensor *w, tg_tensor *turned) {
    int64_t across = w->shape[2], tap = w->stride[across > 1 ? 2 : 1];
    tg_tensor by_tap = {w->data,
                        w->dtype,
                        w->device,
                        3,
                        {w->shape[1] * across, w->shape[0], w->shape[3]},
                        {tap, w->stride[0], w->stride[3]}};
    *turned = tg_swap_axes(&by_tap, 1, 2);
    return (w->shape[1] == 1 || w->stride[1] == across * tap) && w->shape[0] > 1 && tgi_has_lines(&by_tap);
}

tg_status tgi_plan_conv2d_dx(tg_planner *planner, const tg_problem *p, const tg_tensor *grad) {
    bool is_strided = tg_attr_int(p, "stride") > 1;
    tg_windows windows = is_strided ? phase_windows(p) : backward_windows(p);
    tg_tensor w, dx = tgi_stacked(planner, p->out[DX]);
    /* walk_phase() stores whole chunks of 16 bytes. */
    bool walks = tg_fits_windows(planner, &windows, grad) && can_turn_filters(p->in[W], &w) &&
                 tgi_has_lines(&dx) && tg_cols(&dx) % 8 == 0;
    if (!walks)
        TG_TRY(plan_turned_filters(planner, p->in[W], &w));
    TG_TRY(is_strided ? plan_phases(planner, p, &windows, walks, grad, &w, &dx)
                      : tg_plan_convolve(planner, &conv2d_kernel, &windows,
                                         TG_ARGS(tg_arg_view(grad), tg_arg_view(&w), tg_arg_view(&dx),
                                                 tg_arg_view(NULL))));
    return tgi_unstack(planner, &dx, p->out[DX]);
}
