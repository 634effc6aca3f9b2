/* dx is a convolution of grad, under filters whose channels and filters have changed places.
 *
 * With a stride, only some taps ever meet a pixel. The pixels whose row and column leave the same remainders
 * by the stride are a phase, and share those taps. So each phase is a small convolution, and no step is
 * wasted. */
#include "common/stacked.h"
#include "gradients/conv2d_backward/conv2d_backward.h"
#include "products/conv2d/convolution.h"

#include <string.h>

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

/* Copies phases[down, across, B, rows, cols, C] to their places. Along each axis, the first phases have one
 * more pixel than the rest, which makes four rectangles of them. */
static tg_status plan_interleaving(tg_planner *planner, const tg_tensor *phases, const tg_tensor *dx,
                                   int64_t stride) {
    for (int rectangle = 0; rectangle < 4; rectangle++) {
        tg_tensor from = *phases, corner = *dx;
        tg_tensor to = {.dtype = dx->dtype,
                        .device = dx->device,
                        .rank = phases->rank,
                        .stride = {[2] = dx->stride[0], [5] = dx->stride[3]}};
        for (int axis = 0; axis < 2; axis++) {
            bool is_short = rectangle >> axis & 1;
            int64_t most = phases->shape[3 + axis], pixels = most - is_short;
            int64_t long_ones = dx->shape[1 + axis] - (most - 1) * stride;
            int64_t first = is_short ? long_ones : 0,
                    count = is_short ? phases->shape[axis] - long_ones : long_ones;
            from = tg_narrow(&from, axis, first, count);
            from = tg_narrow(&from, 3 + axis, 0, pixels);
            corner = tg_narrow(&corner, 1 + axis, first, count);
            to.stride[axis] = dx->stride[1 + axis];
            to.stride[3 + axis] = pixels > 1 ? stride * dx->stride[1 + axis] : 0;
        }
        to.data = corner.data;
        memcpy(to.shape, from.shape, sizeof to.shape);
        if (tg_element_count(&from) > 0)
            TG_TRY(tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&from), tg_arg_view(&to))));
    }
    return TG_OK;
}

static tg_status plan_phases(tg_planner *planner, const tg_problem *p, const tg_tensor *grad,
                             const tg_tensor *w) {
    const tg_tensor *dx = p->out[DX];
    int64_t stride = tg_attr_int(p, "stride"), height = dx->shape[1], width = dx->shape[2];
    int64_t down = stride < height ? stride : height, across = stride < width ? stride : width;
    int64_t rows = tg_ceil_div(height, stride), cols = tg_ceil_div(width, stride);
    tg_tensor phases =
        tg_scratch(planner, dx->dtype, 6, (int64_t[]){down, across, dx->shape[0], rows, cols, dx->shape[3]});
    tg_tensor stacked = tg_view(phases.data, dx->dtype, dx->device, 3,
                                (int64_t[]){down * across, dx->shape[0] * rows * cols, dx->shape[3]});
    int64_t period = stride / greatest_common_divisor(stride, tg_attr_int(p, "dilation"));
    TG_TRY(tg_plan_multiply_rows(
        planner, &conv2d_phases_kernel,
        TG_ARGS(tg_arg_view(grad), tg_arg_view(w), tg_arg_view(&stacked), tg_arg_int(p->in[GRAD]->shape[1]),
                tg_arg_int(p->in[GRAD]->shape[2]), tg_arg_int(rows), tg_arg_int(cols), tg_arg_int(across),
                tg_arg_attr("stride"), tg_arg_attr("padding"), tg_arg_attr("dilation"), tg_arg_int(period),
                tg_arg_int(tg_dim(p, "R")), tg_arg_int(tg_dim(p, "S")))));
    return plan_interleaving(planner, &phases, dx, stride);
}

tg_status tgi_plan_conv2d_dx(tg_planner *planner, const tg_problem *p, const tg_tensor *grad) {
    tg_tensor w;
    TG_TRY(plan_turned_filters(planner, p->in[W], &w));
    if (tg_attr_int(p, "stride") > 1)
        return plan_phases(planner, p, grad, &w);
    /* The taps run backwards. */
    tgi_convolution c = {.x = *grad,
                         .y = tgi_stacked(planner, p->out[DX]),
                         .w = w,
                         .x_sides = p->in[GRAD]->shape + 1,
                         .y_sides = p->out[DX]->shape + 1,
                         .taps = p->in[W]->shape + 1,
                         .stride = 1,
                         .padding = -tg_attr_int(p, "padding"),
                         .dilation = -tg_attr_int(p, "dilation")};
    TG_TRY(tgi_plan_convolution(planner, &c));
    return tgi_unstack(planner, &c.y, p->out[DX]);
}
