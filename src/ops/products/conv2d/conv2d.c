#include "common/stacked.h"
#include "products/conv2d/convolution.h"

static double convolved(const tg_problem *p, int64_t image, int64_t out_row, int64_t out_col,
                        int64_t filter) {
    const tg_tensor *x = p->in[0], *w = p->in[1];
    int64_t stride = tg_attr_int(p, "stride"), padding = tg_attr_int(p, "padding"),
            dilation = tg_attr_int(p, "dilation");
    int64_t height = x->shape[1], width = x->shape[2], taps = w->shape[1] * w->shape[2];
    double sum = p->in[2] ? tg_get(p->in[2], filter) : 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t row = out_row * stride - padding + tap / w->shape[2] * dilation;
        int64_t col = out_col * stride - padding + tap % w->shape[2] * dilation;
        bool is_inside = row >= 0 && row < height && col >= 0 && col < width;
        for (int64_t channel = 0; channel < tg_cols(x); channel++)
            sum += (is_inside ? tg_get_at(x, (image * height + row) * width + col, channel) : 0) *
                   tg_get_at(w, filter * taps + tap, channel);
    }
    return sum;
}

static void reference(const tg_problem *p) {
    const tg_tensor *y = p->out[0];
    for (int64_t pixel = 0; pixel < tg_rows(y); pixel++) {
        int64_t line = pixel / y->shape[2];
        for (int64_t filter = 0; filter < tg_cols(y); filter++)
            tg_set_at(y, pixel, filter,
                      convolved(p, line / y->shape[1], line % y->shape[1], pixel % y->shape[2], filter));
    }
}

static double terms(const tg_problem *p) {
    return (double)(tg_dim(p, "R") * tg_dim(p, "S") * tg_dim(p, "C"));
}

tg_status tgi_check_convolution(const tg_tensor *x, const tg_tensor *w, const tg_tensor *y) {
    if (w->shape[1] == 0 || w->shape[2] == 0)
        return tg_fail(TG_ERR_SHAPE, "a filter needs at least one tap");
    if (y->shape[1] == 0 || y->shape[2] == 0)
        return tg_fail(TG_ERR_SHAPE, "the filter, with its dilation, is larger than the padded image");
    if (tg_rows(x) > TG_MOST_PIXELS || tg_rows(y) > TG_MOST_PIXELS || tg_rows(w) > TG_MOST_PIXELS ||
        w->shape[1] * w->shape[2] * w->shape[3] > TG_MOST_PIXELS)
        return tg_fail(TG_ERR_SHAPE,
                       "x and y may each have 2^29 pixels, w as many taps, and a filter as many weights");
    return TG_OK;
}

static tg_status check(const tg_problem *p) { return tgi_check_convolution(p->in[0], p->in[1], p->out[0]); }

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative =
                              p->in[0]->dtype == TG_F32 ? tg_sum_error(terms(p)) : tg_mma_error(terms(p))};
}

static double flops(const tg_problem *p) { return 2 * terms(p) * (double)tg_element_count(p->out[0]); }

TG_OP(conv2d,
      .doc = "The 2-D convolution of neural networks, summed in f32: B images of H x W pixels and C "
             "channels, under F "
             "filters of R x S taps. The channels come last. An operand that lies otherwise in memory costs "
             "a copy.",
      .inputs = {{"x", "[B, H, W, C]", TG_FLOATS},
                 {"w", "[F, R, S, C]", .like = "x"},
                 {"bias", "[F]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", TGI_CONVOLVED_SHAPE, .like = "x"}}, .attrs = {TGI_CONVOLUTION_ATTRS}, .check = check,
      .reference = reference, .backward = "conv2d_backward", .independent = "B F", .error = error,
      .flops = flops,
      .cases = TG_LINES("B=2 H=9 W=8 C=24 F=24 R=3 S=3 padding=1 bias=1",
                        "dtype=bf16 B=3 H=7 W=7 C=72 F=136 R=3 S=3 padding=1",
                        "dtype=bf16 B=9 H=12 W=9 C=16 F=8 R=2 S=3 stride=2 padding=3 dilation=2 bias=1",
                        "dtype=f16 B=1 H=13 W=11 C=3 F=7 R=5 S=2 stride=2 padding=3 dilation=1,2"),
      .large_cases = TG_LINES("dtype=bf16 B=32800 H=32 W=32 C=64 F=64 R=1 S=1"));

TG_TILE_KERNEL(conv2d);

tg_windows tgi_forward_windows(const tg_problem *p, const tg_tensor *y) {
    return (tg_windows){.sides = {tg_dim(p, "H"), tg_dim(p, "W")},
                        .out_sides = {y->shape[1], y->shape[2]},
                        .taps = {tg_dim(p, "R"), tg_dim(p, "S")},
                        .stride = tg_attr_int(p, "stride"),
                        .padding = tg_attr_int(p, "padding"),
                        .dilation = tg_attr_int(p, "dilation")};
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_windows windows = tgi_forward_windows(p, p->out[0]);
    tg_tensor x, w, y = tgi_stacked(planner, p->out[0]);
    TG_TRY(tgi_stack(planner, p->in[0], &x));
    TG_TRY(tgi_stack(planner, p->in[1], &w));
    int64_t count = windows.taps[0] * windows.taps[1], step = w.stride[0];
    tg_tensor by_tap = {
        w.data, w.dtype, w.device, 3, {count, tg_dim(p, "F"), tg_dim(p, "C")}, {step, count * step, 1}};
    TG_TRY(tg_plan_convolve(
        planner, &conv2d_kernel, &windows,
        TG_ARGS(tg_arg_view(&x), tg_arg_view(&by_tap), tg_arg_view(&y), tg_arg_view(p->in[2]))));
    return tgi_unstack(planner, &y, p->out[0]);
}

TG_TILE_IMPL(conv2d, .plan = plan);
