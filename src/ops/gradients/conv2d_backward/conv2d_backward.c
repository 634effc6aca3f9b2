#include "common/family.h"
#include "common/stacked.h"
#include "gradients/conv2d_backward/gradients.h"
#include "gradients/matmul_backward/cancelling.h"
#include "products/conv2d/convolution.h"

/* A pixel's element, or 0 outside the image. */
static double padded(const tg_tensor *images, int64_t image, int64_t row, int64_t col, int64_t channel) {
    int64_t height = images->shape[1], width = images->shape[2];
    bool is_inside = row >= 0 && row < height && col >= 0 && col < width;
    return is_inside ? tg_get_at(images, (image * height + row) * width + col, channel) : 0;
}

/* A check may cut the problem along B and F, but dx sums over all filters, and dw and dbias over all images.
 */
static tg_tensor uncut(const tg_problem *p, int input, int axis, const char *still_cut) {
    return tg_narrow(tg_whole(p)->in[input], axis, tg_dim_start(p, still_cut), tg_dim(p, still_cut));
}

static void set_dx(const tg_problem *p) {
    const tg_tensor all_grad = uncut(p, GRAD, 0, "B"), all_w = uncut(p, W, 3, "C");
    const tg_tensor *dx = p->out[DX], *w = &all_w;
    int64_t stride = tg_attr_int(p, "stride"), padding = tg_attr_int(p, "padding"),
            dilation = tg_attr_int(p, "dilation");
    int64_t taps = w->shape[1] * w->shape[2];
    for (int64_t i = 0; i < tg_element_count(dx); i++) {
        int64_t pixel = i / tg_cols(dx), line = pixel / dx->shape[2];
        double sum = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t top = line % dx->shape[1] + padding - tap / w->shape[2] * dilation;
            int64_t left = pixel % dx->shape[2] + padding - tap % w->shape[2] * dilation;
            if (top % stride != 0 || left % stride != 0)
                continue;
            for (int64_t filter = 0; filter < w->shape[0]; filter++)
                sum += padded(&all_grad, line / dx->shape[1], top / stride, left / stride, filter) *
                       tg_get_at(w, filter * taps + tap, i % tg_cols(dx));
        }
        tg_set(dx, i, sum);
    }
}

static void set_dw(const tg_problem *p) {
    const tg_tensor all_grad = uncut(p, GRAD, 3, "F"), all_x = uncut(p, X, 3, "C");
    const tg_tensor *dw = p->out[DW], *grad = &all_grad;
    int64_t stride = tg_attr_int(p, "stride"), padding = tg_attr_int(p, "padding"),
            dilation = tg_attr_int(p, "dilation");
    int64_t taps = dw->shape[1] * dw->shape[2], pixels = tg_rows(grad);
    for (int64_t i = 0; i < tg_element_count(dw); i++) {
        int64_t tap = i / tg_cols(dw) % taps, filter = i / tg_cols(dw) / taps;
        double sum = 0;
        for (int64_t pixel = 0; pixel < pixels; pixel++) {
            int64_t line = pixel / grad->shape[2];
            int64_t row = line % grad->shape[1] * stride - padding + tap / dw->shape[2] * dilation;
            int64_t col = pixel % grad->shape[2] * stride - padding + tap % dw->shape[2] * dilation;
            sum += tg_get_at(grad, pixel, filter) *
                   padded(&all_x, line / grad->shape[1], row, col, i % tg_cols(dw));
        }
        tg_set(dw, i, sum);
    }
}

static void reference(const tg_problem *p) {
    if (p->out[DX])
        set_dx(p);
    if (p->out[DW])
        set_dw(p);
    const tg_tensor grad = uncut(p, GRAD, 3, "F");
    for (int64_t filter = 0; p->out[DBIAS] && filter < tg_dim(p, "F"); filter++) {
        double sum = 0;
        for (int64_t pixel = 0; pixel < tg_rows(&grad); pixel++)
            sum += tg_get_at(&grad, pixel, filter);
        tg_set(p->out[DBIAS], filter, sum);
    }
}

static tg_status check(const tg_problem *p) { return tgi_check_convolution(p->in[X], p->in[W], p->in[GRAD]); }

static tg_tolerance error(const tg_problem *p, int output) {
    if (output == DX)
        return tgi_cancelling_error(p->in[GRAD], p->in[W], tg_rows(tg_whole(p)->in[W]));
    return tgi_cancelling_error(p->in[GRAD], output == DW ? p->in[X] : NULL, tg_rows(tg_whole(p)->in[GRAD]));
}

static double flops(const tg_problem *p) {
    int products = (p->out[DX] != NULL) + (p->out[DW] != NULL);
    return 2.0 * products * (double)tg_rows(p->in[GRAD]) * (double)tg_element_count(p->in[W]);
}

TG_OP(conv2d_backward,
      .doc = "The gradients of conv2d's inputs, summed in f32 and in a fixed order." TGI_BIAS_FOR_TYPE_DOC,
      .inputs = {{"grad", TGI_CONVOLVED_SHAPE, TG_FLOATS},
                 {"x", "[B, H, W, C]", .like = "grad"},
                 {"w", "[F, R, S, C]", .like = "grad"},
                 TGI_BIAS_FOR_TYPE("[F]", "grad")},
      .outputs = {{"dx", "[B, H, W, C]", .like = "grad", .optional = true},
                  {"dw", "[F, R, S, C]", .like = "grad", .optional = true},
                  {"dbias", "[F]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {TGI_CONVOLUTION_ATTRS}, .check = check, .reference = reference, .independent = "B C F",
      .error = error, .flops = flops,
      .cases = TG_LINES(
          "B=2 H=4 W=3 C=8 F=8 R=3 S=2 padding=1 bias=1 dx=1 dw=1 dbias=1",
          "dtype=bf16 B=2 H=5 W=6 C=72 F=72 R=2 S=1 stride=2 padding=1 dx=1 dw=1",
          "dtype=f16 B=2 H=8 W=7 C=3 F=5 R=4 S=2 stride=2,3 padding=3 dilation=1,2 dx=1 dw=1 dbias=1"));

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_tensor grad;
    TG_TRY(tgi_stack(planner, p->in[GRAD], &grad));
    if (p->out[DX] && tg_element_count(p->out[DX]) > 0)
        TG_TRY(tgi_plan_conv2d_dx(planner, p, &grad));
    if (p->out[DW] && tg_element_count(p->out[DW]) > 0)
        TG_TRY(tgi_plan_conv2d_dw(planner, p, &grad));
    return p->out[DBIAS] ? tgi_plan_conv2d_dbias(planner, p, &grad) : TG_OK;
}

TG_TILE_IMPL(conv2d_backward, .plan = plan);
