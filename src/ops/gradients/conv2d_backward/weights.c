/* dw and dbias are sums over all of grad's pixels, in parts. */
#include "common/column_sums.h"
#include "common/stacked.h"
#include "gradients/common/parts.h"
#include "gradients/conv2d_backward/gradients.h"

enum { PANELS = 3, NARROW = 64, LIGHT_BLOCKS_PER_SM = 4 };

TG_TILE_KERNEL(conv2d_taps);
TG_TILE_KERNEL(partial_column_sums);

static tg_launch taps_launch(tg_planner *planner, const tg_tensor *grad) {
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

tg_status tgi_plan_conv2d_dw(tg_planner *planner, const tg_problem *p, const tg_tensor *grad) {
    tg_tensor x;
    TG_TRY(tgi_stack(planner, p->in[X], &x));
    tg_launch launch = taps_launch(planner, grad);
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    int64_t filters = tg_cols(grad), channels = tg_cols(&x), taps = tg_dim(p, "R") * tg_dim(p, "S");
    launch.blocks = tg_ceil_div(filters, m) * tg_ceil_div(taps * tg_ceil_div(channels, n), PANELS);
    int64_t steps = tgi_cut_into_parts(planner, &launch, tg_ceil_div(tg_rows(grad), k));
    tg_tensor parts = tg_scratch(planner, TG_F32, 3, (int64_t[]){launch.slices * taps, filters, channels});
    TG_TRY(tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(grad, k, m), tg_arg_view(&x), tg_arg_view(&parts),
                             tg_arg_int(steps), tg_arg_int(tg_dim(p, "H")), tg_arg_int(tg_dim(p, "W")),
                             tg_arg_int(p->in[GRAD]->shape[1]), tg_arg_int(p->in[GRAD]->shape[2]),
                             tg_arg_attr("stride"), tg_arg_attr("padding"), tg_arg_attr("dilation"),
                             tg_arg_int(taps), tg_arg_int(tg_dim(p, "S")))));
    tg_tensor by_line = tg_swap_axes(p->out[DW], 0, 1), by_tap = tg_swap_axes(&by_line, 1, 2);
    return tgi_plan_sum_of_parts(planner, &parts, &by_tap);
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
