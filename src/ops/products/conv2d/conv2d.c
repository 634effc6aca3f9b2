#include "common/stacked.h"

enum { MOST = 1 << 29 }; /* the kernel counts pixels and steps in 32 bits */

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

static tg_status check(const tg_problem *p) {
    if (tg_dim(p, "R") == 0 || tg_dim(p, "S") == 0)
        return tg_fail(TG_ERR_SHAPE, "a filter needs at least one tap");
    if (p->out[0]->shape[1] == 0 || p->out[0]->shape[2] == 0)
        return tg_fail(TG_ERR_SHAPE, "the filter, with its dilation, is larger than the padded image");
    if (tg_rows(p->in[0]) > MOST || tg_rows(p->out[0]) > MOST || tg_rows(p->in[1]) > MOST || terms(p) > MOST)
        return tg_fail(TG_ERR_SHAPE,
                       "x and y may each have 2^29 pixels, w as many taps, and a filter as many weights");
    return TG_OK;
}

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
      .outputs = {{"y",
                   "[B, (H+2*padding-dilation*(R-1)-1)/stride+1, (W+2*padding-dilation*(S-1)-1)/stride+1, F]",
                   .like = "x"}},
      .attrs = {{"stride", TG_ATTR_INT, .fallback.i = 1, .min = 1, .max = MOST,
                 .doc = "Pixels from one place of a filter to the next."},
                {"padding", TG_ATTR_INT, .max = MOST, .doc = "Pixels of zeros on every side of an image."},
                {"dilation", TG_ATTR_INT, .fallback.i = 1, .min = 1, .max = MOST,
                 .doc = "Pixels from one tap to the next."}},
      .check = check, .reference = reference, .independent = "B F", .error = error, .flops = flops,
      .cases = TG_LINES("B=2 H=9 W=8 C=24 F=24 R=3 S=3 padding=1 bias=1",
                        "dtype=bf16 B=3 H=7 W=7 C=72 F=136 R=3 S=3 padding=1",
                        "dtype=f16 B=1 H=13 W=11 C=3 F=7 R=5 S=2 stride=2 padding=3 dilation=1,2"),
      .large_cases = TG_LINES("dtype=bf16 B=32800 H=32 W=32 C=64 F=64 R=1 S=1"));

TG_TILE_KERNEL(conv2d);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const int64_t *in = p->in[0]->shape, *taps = p->in[1]->shape, *out = p->out[0]->shape;
    tg_tensor x, w, y = tgi_stacked(planner, p->out[0]);
    TG_TRY(tgi_stack(planner, p->in[0], &x));
    TG_TRY(tgi_stack(planner, p->in[1], &w));
    int64_t count = taps[1] * taps[2], step = w.stride[0];
    w = (tg_tensor){w.data, w.dtype, w.device, 3, {count, taps[0], taps[3]}, {step, count * step, 1}};
    TG_TRY(tg_plan_multiply_rows(planner, &conv2d_kernel,
                                 TG_ARGS(tg_arg_view(&x), tg_arg_view(&w), tg_arg_view(&y),
                                         tg_arg_view(p->in[2]), tg_arg_int(in[1]), tg_arg_int(in[2]),
                                         tg_arg_int(out[1]), tg_arg_int(out[2]), tg_arg_attr("stride"),
                                         tg_arg_attr("padding"), tg_arg_attr("dilation"),
                                         tg_arg_const((int)taps[1]), tg_arg_const((int)taps[2]))));
    return tgi_unstack(planner, &y, p->out[0]);
}

TG_TILE_IMPL(conv2d, .plan = plan);
