#include "norms/common/norm_backward.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *weight = p->in[1], *bias = p->in[2], *y = p->out[0];
    double eps = tg_attr_float(p, "eps"), weight_shift = tg_attr_float(p, "weight_shift");
    for (int64_t row = 0, rows = tg_rows(x), cols = tg_cols(x); row < rows; row++) {
        double total = 0, squares = 0;
        for (int64_t col = 0; col < cols; col++)
            total += tg_get_at(x, row, col);
        double mean = total / (double)cols;
        for (int64_t col = 0; col < cols; col++)
            squares += pow(tg_get_at(x, row, col) - mean, 2);
        double rstd = 1 / sqrt(squares / (double)cols + eps);
        if (p->out[1])
            tg_set(p->out[1], row, mean);
        if (p->out[2])
            tg_set(p->out[2], row, rstd);
        for (int64_t col = 0; col < cols; col++) {
            double normal = (tg_get_at(x, row, col) - mean) * rstd;
            tg_set_at(y, row, col,
                      normal * (weight ? tg_get(weight, col) + weight_shift : 1) +
                          (bias ? tg_get(bias, col) : 0));
        }
    }
}

TG_OP(layer_norm,
      .doc = "y = (x - mean) * rstd * (weight + weight_shift) + bias, where rstd = 1 / sqrt(variance + eps) "
             "per row.",
      .inputs = {{"x", "[..., N]", TG_FLOATS},
                 {"weight", "[N]", TG_TYPE(TG_F32), "x", .optional = true},
                 {"bias", "[N]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"},
                  {"mean", "[...]", TG_TYPE(TG_F32), .optional = true},
                  {"rstd", "[...]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_EPS_ATTR(1e-5, "the variance"), TGI_WEIGHT_SHIFT_ATTR(false)}, .reference = reference,
      .backward = "layer_norm_backward", .splits = "...", .independent = "...",
      .cases = TG_LINES(TGI_ROW_CASES("weight=1 bias=1 mean=1 rstd=1"), "batch=5 N=72 eps=0.5",
                        "batch=5 N=72 weight.dtype=f32 bias.dtype=f32 weight_shift=1"),
      .large_cases = TGI_LARGE_ROW_CASES("weight=1 bias=1 mean=1 rstd=1"), .added = "weight_shift");

TG_TILE_KERNEL(layer_norm);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows_holding(planner, &layer_norm_kernel, tgi_held_rows_with(p->in[1], p->in[2]),
                                TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                        tg_arg_view(p->out[0]), tg_arg_column(p->out[1]),
                                        tg_arg_column(p->out[2]), tg_arg_attr("eps"),
                                        TGI_WEIGHT_SHIFT_ARGS(p)));
}

TG_TILE_IMPL(layer_norm, .plan = plan);

static tgi_norm_gradients gradients(const tg_problem *p) {
    return (tgi_norm_gradients){.grad = p->in[0],
                                .x = p->in[1],
                                .mean = p->in[2],
                                .rstd = p->in[3],
                                .weight = p->in[4],
                                .dx = p->out[0],
                                .dweight = p->out[1],
                                .dbias = p->out[2]};
}
TGI_NORM_BACKWARD(layer_norm_backward, gradients, "weight=1 dweight=1 dbias=1 weight_shift=0.5",
                  .doc = "The gradients of layer_norm's x, weight and bias." TGI_BIAS_FOR_TYPE_DOC,
                  .inputs = {{"grad", "[..., N]", TG_FLOATS},
                             {"x", "[..., N]", .like = "grad"},
                             {"mean", "[...]", TG_TYPE(TG_F32)},
                             {"rstd", "[...]", TG_TYPE(TG_F32)},
                             {"weight", "[N]", TG_TYPE(TG_F32), "x", .optional = true},
                             TGI_BIAS_FOR_TYPE("[N]", "weight")},
                  .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad x"},
                              {"dweight", "[N]", TG_TYPE(TG_F32), "weight", .optional = true},
                              {"dbias", "[N]", TG_TYPE(TG_F32), "bias", .optional = true}},
                  .attrs = {TGI_BACKWARD_EPS_ATTR(1e-5), TGI_WEIGHT_SHIFT_ATTR(true)},
                  .added = "weight_shift");
