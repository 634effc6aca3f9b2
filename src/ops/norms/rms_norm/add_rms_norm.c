#include "norms/common/norm_backward.h"

/* As x's type holds it. */
static double rounded_sum(const tg_problem *p, int64_t row, int64_t col) {
    return tgi_rounded(p->in[0]->dtype,
                       (float)(tg_get_at(p->in[0], row, col) + tg_get_at(p->in[1], row, col)));
}

static void reference(const tg_problem *p) {
    const tg_tensor *weight = p->in[2], *y = p->out[0], *sum = p->out[1], *rstd = p->out[2];
    double eps = tg_attr_float(p, "eps"), weight_shift = tg_attr_float(p, "weight_shift");
    for (int64_t row = 0, rows = tg_rows(y), cols = tg_cols(y); row < rows; row++) {
        double squares = 0;
        for (int64_t col = 0; col < cols; col++)
            squares += pow(rounded_sum(p, row, col), 2);
        double scale = 1 / sqrt(squares / (double)cols + eps);
        if (rstd)
            tg_set(rstd, row, scale);
        for (int64_t col = 0; col < cols; col++) {
            double value = rounded_sum(p, row, col);
            tg_set_at(sum, row, col, value);
            tg_set_at(y, row, col, value * scale * (tg_get(weight, col) + weight_shift));
        }
    }
}

TG_OP(add_rms_norm,
      .doc = "sum = x + residual, rounded to their type; y and rstd are rms_norm's of that sum.",
      .inputs = {{"x", "[..., N]", TG_FLOATS},
                 {"residual", "[..., N]", .like = "x"},
                 {"weight", "[N]", TG_TYPE(TG_F32), "x"}},
      .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x residual"},
                  {"sum", "[..., N]", .like = "x", .in_place = "x residual"},
                  {"rstd", "[...]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_EPS_ATTR(1e-6, "the mean square"), TGI_WEIGHT_SHIFT_ATTR(false)}, .reference = reference,
      .backward = "add_rms_norm_backward dresidual=dx", .splits = "...", .independent = "...",
      .cases = TG_LINES(
          TGI_ROW_CASES("rstd=1"), "dtype=bf16 batch=5 N=72 weight_shift=1",
          "dtype=bf16 batch=5 N=72,1000 eps=0.5 weight.dtype=f32 y.in_place=x sum.in_place=residual"),
      .large_cases = TGI_LARGE_ROW_CASES("rstd=1"), .added = "weight_shift");

TG_TILE_KERNEL(add_rms_norm);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &add_rms_norm_kernel,
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                tg_arg_view(p->out[0]), tg_arg_view(p->out[1]), tg_arg_column(p->out[2]),
                                tg_arg_attr("eps"), TGI_WEIGHT_SHIFT_ARGS(p)));
}

TG_TILE_IMPL(add_rms_norm, .plan = plan);

static tgi_norm_gradients gradients(const tg_problem *p) {
    return (tgi_norm_gradients){.grad = p->in[0],
                                .x = p->in[1],
                                .rstd = p->in[2],
                                .weight = p->in[3],
                                .grad_x = p->in[4],
                                .dx = p->out[0],
                                .dweight = p->out[1]};
}
TGI_NORM_BACKWARD(
    add_rms_norm_backward, gradients, "grad_sum=1 dweight=1 weight_shift=0.5",
    .doc = "The gradients of add_rms_norm's inputs, from those of y and sum. dx is the residual's too.",
    .inputs = {{"grad", "[..., N]", TG_FLOATS},
               {"sum", "[..., N]", .like = "grad"},
               {"rstd", "[...]", TG_TYPE(TG_F32)},
               {"weight", "[N]", TG_TYPE(TG_F32), "sum"},
               {"grad_sum", "[..., N]", .like = "grad", .optional = true}},
    .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad sum grad_sum"},
                {"dweight", "[N]", TG_TYPE(TG_F32), "weight", .optional = true}},
    .attrs = {TGI_BACKWARD_EPS_ATTR(1e-6), TGI_WEIGHT_SHIFT_ATTR(true)}, .added = "weight_shift");
