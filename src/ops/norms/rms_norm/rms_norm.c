#include "norms/common/norm_backward.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *weight = p->in[1], *y = p->out[0], *rstd = p->out[1];
    double eps = tg_attr_float(p, "eps"), weight_shift = tg_attr_float(p, "weight_shift");
    int64_t rows = tg_rows(x), cols = tg_cols(x);
    for (int64_t row = 0; row < rows; row++) {
        double squares = 0;
        for (int64_t col = 0; col < cols; col++)
            squares += tg_get_at(x, row, col) * tg_get_at(x, row, col);
        double scale = 1 / sqrt(squares / (double)cols + eps);
        if (rstd)
            tg_set(rstd, row, scale);
        for (int64_t col = 0; col < cols; col++) {
            double gain = weight ? tg_get(weight, col) + weight_shift : 1;
            tg_set_at(y, row, col,
                      tg_get_at(x, row, col) * scale * gain + (p->in[2] ? tg_get(p->in[2], col) : 0));
        }
    }
}

TG_OP(rms_norm,
      .doc = "y = x * rstd * (weight + weight_shift) + bias, where rstd = 1 / sqrt(mean(x^2) + eps) per row. "
             "Without a weight, the bracket is 1.",
      .inputs = {{"x", "[..., N]", TG_FLOATS},
                 {"weight", "[N]", TG_TYPE(TG_F32), "x", .optional = true},
                 {"bias", "[N]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"},
                  {"rstd", "[...]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_EPS_ATTR(1e-6, "the mean square"), TGI_WEIGHT_SHIFT_ATTR(true)}, .reference = reference,
      .backward = "rms_norm_backward", .splits = "...", .independent = "...",
      .cases = TG_LINES("batch=37 N=1,8,255,264 weight=1 rstd=1", "batch=2x3 N=1000,4096,5003 weight=1",
                        "batch=2 N=32776,300000 weight=1 rstd=1", "batch=5 N=72 eps=0.5",
                        "batch=5 N=72 weight.dtype=f32 weight_shift=1",
                        "dtype=bf16 batch=5 N=72 weight=1 bias=1", "batch=65536x1x1 N=8 dtype=f16"),
      .large_cases = TG_LINES("dtype=bf16 batch=524289 N=4096 weight=1 rstd=1"), .added = "bias");

TG_TILE_KERNEL(rms_norm);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows_holding(planner, &rms_norm_kernel, tgi_held_rows_with(p->in[1], p->in[2]),
                                TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]),
                                        tg_arg_column(p->out[1]), tg_arg_attr("eps"),
                                        tg_arg_attr("weight_shift"), tg_arg_view(p->in[2])));
}

TG_TILE_IMPL(rms_norm, .plan = plan);

static tgi_norm_gradients gradients(const tg_problem *p) {
    return (tgi_norm_gradients){.grad = p->in[0],
                                .x = p->in[1],
                                .rstd = p->in[2],
                                .weight = p->in[3],
                                .dx = p->out[0],
                                .dweight = p->out[1],
                                .dbias = p->out[2]};
}
TGI_NORM_BACKWARD(rms_norm_backward, gradients, "weight=1 dweight=1 dbias=1 weight_shift=0.5",
                  .doc = "The gradients of rms_norm's x, weight and bias." TGI_BIAS_FOR_TYPE_DOC,
                  .inputs = {{"grad", "[..., N]", TG_FLOATS},
                             {"x", "[..., N]", .like = "grad"},
                             {"rstd", "[...]", TG_TYPE(TG_F32)},
                             {"weight", "[N]", TG_TYPE(TG_F32), "x", .optional = true},
                             TGI_BIAS_FOR_TYPE("[N]", "weight")},
                  .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad x"},
                              {"dweight", "[N]", TG_TYPE(TG_F32), "weight", .optional = true},
                              {"dbias", "[N]", TG_TYPE(TG_F32), "bias", .optional = true}},
                  .attrs = {TGI_BACKWARD_EPS_ATTR(1e-6), TGI_WEIGHT_SHIFT_ATTR(true)}, .added = "dbias");
