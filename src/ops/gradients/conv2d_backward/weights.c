/* dw and dbias are sums over all of grad's pixels, in parts. */
#include "common/column_sums.h"
#include "common/stacked.h"
#include "gradients/common/parts.h"
#include "gradients/conv2d_backward/gradients.h"
#include "products/conv2d/convolution.h"

#include <tilegym/tiling.h>
#include <tilegym/windows.h>

enum { PANELS = 3, NARROW = 64, MANY_PARTS = 16, LIGHT_BLOCKS_PER_SM = 4 };

TG_TILE_KERNEL(conv2d_taps);
TG_TILE_KERNEL(partial_column_sums);

static tg_launch gathering_launch(tg_planner *planner, const tg_tensor *grad) {
    bool is_f32 = grad->dtype == TG_F32, on_hopper = !is_f32 && tg_planner_target(planner)->arch == 90;
    bool is_tall = on_hopper && tg_cols(grad) > NARROW;
    tg_launch launch = tg_mma_launch(planner, &conv2d_taps_kernel,
                                     is_f32      ? TG_SIZES({{NARROW, 32, 32}})
                                     : is_tall   ? TG_SIZES({{2 * NARROW, 64, 64}}, {{NARROW, 64, 64}})
                                     : on_hopper ? TG_SIZES({{NARROW, 64, 64}})
                                                 : TG_SIZES({{NARROW, 64, 32}}));
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.stages = 3;
        launch.blocks_per_sm = launch.tile[0] == NARROW ? 2 : 1; /* one copies while the other multiplies */
    }
    return launch;
}

static tg_launch walking_launch(const tg_tensor *grad) {
    bool is_tall = tg_cols(grad) > NARROW;
    return (tg_launch){.kernel = &conv2d_taps_kernel,
                       .tile = {is_tall ? 2 * NARROW : NARROW, 64, 64},
                       .map = TG_MAP_MMA,
                       .threads = is_tall ? 256 : 128,
                       .blocks_per_sm = is_tall ? 1 : 2};
}

/* Gives the steps of a part, and leaves no part empty. Sums take as long to store and add up as many of the
 * copy engine's steps. */
static int64_t cut_into_parts(const tg_planner *planner, tg_launch *launch, int64_t steps, bool walks) {
    enum { WALKED_STEPS_FOR_SUMS = 16 };
    int64_t each = walks ? tgi_cut_into_costly_parts(planner, launch, steps, WALKED_STEPS_FOR_SUMS)
                         : tgi_cut_into_parts(planner, launch, steps);
    launch->slices = each > 0 ? tg_ceil_div(steps, each) : 1;
    return each;
}

/* `parts` has dw's rows `count` times. Many parts are too slow to add one after another. */
static tg_status plan_total(tg_planner *planner, const tg_tensor *parts, int64_t count, const tg_tensor *dw) {
    int64_t weights = tg_element_count(dw);
    if (count >= MANY_PARTS && dw->stride[0] == tg_cols(dw)) {
        tg_tensor rows = tg_view(parts->data, TG_F32, parts->device, 2, (int64_t[]){count, weights});
        tg_tensor total = tg_view(dw->data, dw->dtype, dw->device, 1, &weights);
        return tgi_plan_column_sums(planner, &rows, &total);
    }
    tg_tensor matrices =
        tg_view(parts->data, TG_F32, parts->device, 3, (int64_t[]){count, tg_rows(dw), tg_cols(dw)});
    return tgi_plan_sum_of_parts(planner, &matrices, dw);
}

/* Gives [parts * F * taps, C] as [parts, taps, F, C]. */
static tg_tensor by_tap(const tg_tensor *parts, int64_t filters, int64_t taps) {
    int64_t row = parts->stride[0], rows = filters * taps;
    return (tg_tensor){parts->data,
                       parts->dtype,
                       parts->device,
                       4,
                       {tg_rows(parts) / rows, taps, filters, tg_cols(parts)},
                       {rows * row, row, taps * row, 1}};
}

tg_status tgi_plan_conv2d_dw(tg_planner *planner, const tg_problem *p, const tg_tensor *grad) {
    tg_tensor x, dw = tgi_stacked(planner, p->out[DW]);
    TG_TRY(tgi_stack(planner, p->in[X], &x));
    tg_windows windows = tgi_forward_windows(p, p->in[GRAD]);
    bool walks = tg_fits_windows(planner, &windows, &x) && tgi_has_lines(grad);
    tg_launch launch = walks ? walking_launch(grad) : gathering_launch(planner, grad);
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    int64_t filters = tg_cols(grad), channels = tg_cols(&x), taps = windows.taps[0] * windows.taps[1];
    launch.blocks = tg_ceil_div(filters, m) * tg_ceil_div(taps * tg_ceil_div(channels, n), PANELS);
    int64_t steps = cut_into_parts(planner, &launch, tg_ceil_div(tg_rows(grad), k), walks);

    tg_tensor parts = dw;
    if (launch.slices > 1)
        parts = tg_scratch(planner, TG_F32, 2, (int64_t[]){launch.slices * tg_rows(&dw), channels});
    tg_tensor sums = by_tap(&parts, filters, taps);
    const tg_arg *args =
        TG_ARGS(walks ? tg_arg_staged(&x, k, n) : tg_arg_view(&x), tg_arg_staged(grad, k, m),
                walks ? tg_arg_result(&sums) : tg_arg_view(&sums), tg_arg_int(steps),
                tg_arg_int(windows.sides[0]), tg_arg_int(windows.sides[1]), tg_arg_int(windows.out_sides[0]),
                tg_arg_int(windows.out_sides[1]), tg_arg_int(windows.stride), tg_arg_int(windows.padding),
                tg_arg_int(windows.dilation), tg_arg_int(windows.taps[0]), tg_arg_int(windows.taps[1]));
    TG_TRY(walks ? tg_record_in_windows(planner, &launch, &windows, args)
                 : tg_record(planner, &launch, args));
    if (launch.slices > 1)
        TG_TRY(plan_total(planner, &parts, launch.slices, &dw));
    return tgi_unstack(planner, &dw, p->out[DW]);
}

tg_status tgi_plan_conv2d_dbias(tg_planner *planner, const tg_problem *p, const tg_tensor *grad) {
    tg_launch launch = tg_tile_launch(planner, &partial_column_sums_kernel, TG_SIZES({{64, 64}}),
                                      TG_ARGS(tg_arg_view(grad)));
    launch.blocks = tg_ceil_div(tg_cols(grad), launch.tile[1]);
    launch.blocks_per_sm = LIGHT_BLOCKS_PER_SM;
    int64_t steps = tgi_cut_into_parts(planner, &launch, tg_ceil_div(tg_rows(grad), launch.tile[0]));
    tg_tensor parts = tg_scratch(planner, TG_F32, 2, (int64_t[]){launch.slices, tg_cols(grad)});
    TG_TRY(tg_record(planner, &launch, TG_ARGS(tg_arg_view(grad), tg_arg_view(&parts), tg_arg_int(steps))));
    return tgi_plan_column_sums(planner, &parts, p->out[DBIAS]);
}
