/* dx is a convolution of grad, under filters whose channels and filters have changed places.
 *
 * With a stride, only some taps ever meet a pixel. The pixels whose row and column leave the same remainders
 * by the stride are a phase, and share those taps. So each phase is a small convolution, and no step is
 * wasted. */
#include "common/stacked.h"
#include "gradients/conv2d_backward/gradients.h"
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

/* Copies lines[phases down, B, rows, W or more, C] to their places. */
static tg_status plan_interleaving(tg_planner *planner, const tg_tensor *lines, const tg_tensor *dx,
                                   int64_t stride) {
    for (int64_t phase = 0; phase < lines->shape[0]; phase++) {
        int64_t rows = tg_ceil_div(dx->shape[1] - phase, stride);
        tg_tensor to = tg_narrow(dx, 1, phase, rows), from = to;
        to.stride[1] *= rows > 1 ? stride : 1;
        from.data = tg_narrow(lines, 0, phase, 1).data;
        memcpy(from.stride, lines->stride + 1, (size_t)from.rank * sizeof *from.stride);
        TG_TRY(tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&from), tg_arg_view(&to))));
    }
    return TG_OK;
}

/* In the scratch, the phases of a line are interleaved already, so that the copy moves whole lines. */
static tg_status plan_phases(tg_planner *planner, const tg_problem *p, const tg_tensor *grad,
                             const tg_tensor *w) {
    const tg_tensor *dx = p->out[DX];
    int64_t stride = tg_attr_int(p, "stride"), height = dx->shape[1], width = dx->shape[2];
    int64_t down = stride < height ? stride : height, across = stride < width ? stride : width;
    int64_t rows = tg_ceil_div(height, stride), cols = tg_ceil_div(width, stride);
    tg_tensor lines =
        tg_scratch(planner, dx->dtype, 5, (int64_t[]){down, dx->shape[0], rows, cols * across, dx->shape[3]});
    tg_tensor phases = tg_view(lines.data, dx->dtype, dx->device, 4,
                               (int64_t[]){down, dx->shape[0] * rows * cols, across, dx->shape[3]});
    phases = tg_swap_axes(&phases, 1, 2);
    int64_t period = stride / greatest_common_divisor(stride, tg_attr_int(p, "dilation"));
    TG_TRY(tg_plan_multiply_rows(
        planner, &conv2d_phases_kernel,
        TG_ARGS(tg_arg_view(grad), tg_arg_view(w), tg_arg_view(&phases), tg_arg_int(p->in[GRAD]->shape[1]),
                tg_arg_int(p->in[GRAD]->shape[2]), tg_arg_int(rows), tg_arg_int(cols), tg_arg_int(across),
                tg_arg_attr("stride"), tg_arg_attr("padding"), tg_arg_attr("dilation"), tg_arg_int(period),
                tg_arg_int(tg_dim(p, "R")), tg_arg_int(tg_dim(p, "S")))));
    return plan_interleaving(planner, &lines, dx, stride);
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
