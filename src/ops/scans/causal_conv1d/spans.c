#include "scans/causal_conv1d/spans.h"

#include "common/column_sums.h"
#include "common/family.h"

TG_TILE_KERNEL(causal_conv1d);
TG_TILE_KERNEL(causal_conv1d_backward);

enum { THREADS = 128, MOST_THREADS = 512, CHANNELS_PER_THREAD = 4 };
enum { SHORT_STEP = 4, LONG_STEP = 8, FORWARD_SPAN = 32, BACKWARD_SPAN = 64 }; /* in tokens */

/* All threads stand side by side, and take `step` tokens at a time. */
static tg_launch launch_of(const tg_planner *planner, const tg_kernel *kernel, int step, tg_tensor x,
                           tg_tensor y) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    int run = tg_min(CHANNELS_PER_THREAD, tg_run_length((tg_tensor *[]){&x, &y}, 2));
    if (x.shape[1] < SHORT_STEP)
        step = 1;
    else if (run == 1) /* each element has an address, which takes registers */
        step = SHORT_STEP;
    tg_launch launch = {.kernel = kernel,
                        .tile = {step, THREADS * CHANNELS_PER_THREAD},
                        .map = TG_MAP_ROWS,
                        .threads = THREADS,
                        .run = run};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR) {
        launch.tile[0] = 1;
        launch.tile[1] = THREADS; /* tileiras 13.5 crashes on wider ones for sm_80 */
    }
    return launch;
}

/* An empty sequence has a block too, which passes its state on. */
static void count_blocks(tg_launch *launch, const tg_tensor *x, int span) {
    int64_t spans = x->shape[1] > 0 ? tg_ceil_div(x->shape[1], span) : 1;
    launch->slices = x->shape[0];
    launch->blocks = launch->slices > 0 ? spans * tg_ceil_div(x->shape[2], launch->tile[1]) : 0;
}

/* A large backward takes longer spans, which have fewer shares, and wider blocks, which read longer pieces of
 * memory. Returns the span. */
static int enlarge_backward(const tg_planner *planner, tg_launch *launch, const tg_tensor *x) {
    enum { LONG_SPAN = 2 * BACKWARD_SPAN, LEAST_WAVES = 3 };
    int64_t wave =
        (int64_t)tg_planner_target(planner)->sm_count * MOST_THREADS * CHANNELS_PER_THREAD * LONG_SPAN;
    bool is_large = tg_element_count(x) >= LEAST_WAVES * wave;
    while (is_large && launch->threads < MOST_THREADS && x->shape[2] % (2 * launch->tile[1]) == 0) {
        launch->threads *= 2;
        launch->tile[1] *= 2;
    }
    launch->blocks_per_sm = MOST_THREADS / launch->threads;
    return is_large ? LONG_SPAN : BACKWARD_SPAN;
}

#define SETTINGS(p) tg_arg_const((int32_t)tg_dim(p, "W")), tg_arg_const(tgi_conv_activation(p))

tg_status tgi_plan_causal_conv1d(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[TGI_CONV_X];
    tg_tensor taps = tg_swap_axes(p->in[TGI_CONV_WEIGHT], 0, 1);
    tg_launch launch = launch_of(planner, &causal_conv1d_kernel, LONG_STEP, *x, *p->out[0]);
    count_blocks(&launch, x, FORWARD_SPAN);
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(x), tg_arg_view(&taps), tg_arg_view(p->in[TGI_CONV_BIAS]),
                             tg_arg_view(p->in[TGI_CONV_STATE]), tg_arg_view(p->out[0]),
                             tg_arg_view(p->out[1]), SETTINGS(p), tg_arg_int(FORWARD_SPAN)));
}

/* Adds up shares[B, spans * count, C], in which each span has `count` rows, into sums[count, C]. */
static tg_status add_shares(tg_planner *planner, const tg_tensor *shares, tg_tensor sums) {
    int64_t count = sums.shape[0], channels = sums.shape[1],
            parts = shares->shape[0] * shares->shape[1] / count;
    tg_tensor by_part = tg_view(shares->data, TG_F32, shares->device, 3, (int64_t[]){parts, count, channels});
    tg_tensor by_row = tg_swap_axes(&by_part, 0, 1), column = tg_arg_column(&sums).tensor;
    tg_tensor rows = tg_swap_axes(&column, 1, 2);
    const tg_arg *args = TG_ARGS(tg_arg_view(&by_row), tg_arg_view(&rows));
    tg_launch launch = tg_tile_launch(planner, &column_sums_kernel, TG_SIZES({{64, 64}}), args);
    launch.blocks = tg_ceil_div(channels, launch.tile[1]);
    launch.slices = count;
    return tg_record(planner, &launch, args);
}

tg_status tgi_plan_causal_conv1d_backward(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *const *in = p->in + 1, *x = in[TGI_CONV_X], *dweight = p->out[1], *dbias = p->out[2];
    tg_tensor taps = tg_swap_axes(in[TGI_CONV_WEIGHT], 0, 1), of_taps = {0}, of_bias = {0};
    tg_launch launch = launch_of(planner, &causal_conv1d_backward_kernel, SHORT_STEP, *x, *p->out[0]);
    bool is_usual = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tgi_has_aligned_rows(x) &&
                    tgi_has_aligned_rows(p->in[0]) && tgi_has_aligned_rows(p->out[0]);
    int span = is_usual ? enlarge_backward(planner, &launch, x) : BACKWARD_SPAN;
    count_blocks(&launch, x, span);
    int64_t spans = tg_ceil_div(x->shape[1], span);
    if (dweight)
        of_taps =
            tg_scratch(planner, TG_F32, 3, (int64_t[]){x->shape[0], spans * taps.shape[0], x->shape[2]});
    if (dbias)
        of_bias = tg_scratch(planner, TG_F32, 3, (int64_t[]){x->shape[0], spans, x->shape[2]});
    TG_TRY(tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(x), tg_arg_view(&taps), tg_arg_view(in[TGI_CONV_BIAS]),
                             tg_arg_view(in[TGI_CONV_STATE]), tg_arg_view(p->in[0]), tg_arg_view(p->out[0]),
                             tg_arg_view(dweight ? &of_taps : NULL), tg_arg_view(dbias ? &of_bias : NULL),
                             SETTINGS(p), tg_arg_int(span))));
    if (dweight)
        TG_TRY(add_shares(planner, &of_taps, tg_swap_axes(dweight, 0, 1)));
    if (!dbias)
        return TG_OK;
    tg_tensor column = tg_arg_column(dbias).tensor;
    return add_shares(planner, &of_bias, tg_swap_axes(&column, 0, 1));
}
