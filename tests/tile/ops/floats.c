#include "square.h"
#include <math.h>

static void reference(const tg_problem *p) {
    double scalar = (float)tg_attr_float(p, "scalar"), exp_limit = tg_attr_float(p, "exp_limit");
    for (int64_t i = 0; i < tg_dim(p, "M"); i++) {
        for (int64_t j = 0; j < tg_dim(p, "N"); j++) {
            double x = tg_get_at(p->in[0], i, j), row = tg_get(p->in[1], j), column = tg_get(p->in[2], i);
            double y = tg_attr_int(p, "flip") ? -x : x;
            set_stacked(p->out[0], i, j,
                        (double[]){x + row, column - x, row * column, scalar - fabs(x), fmax(x, row),
                                   fmin(column, x), x < row ? column : INFINITY, column >= 0 ? NAN : x,
                                   kept_as(p->in[1]->dtype, x), isnan(x) ? 3 : 2, y});
            set_stacked(p->out[1], i, j,
                        (double[]){exp(fabs(y) > exp_limit && fabs(y) < 128 ? 1 : y), exp2(y), log(y),
                                   sqrt(y), 1 / sqrt(y), tanh(y), y / column});
        }
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    return output == 0 ? no_error(p, output) : (tg_tolerance){.relative = 8 * 0x1p-23};
}

TG_OP(tile_floats, .doc = "Arithmetic on float tiles, with broadcasting.",
      .inputs = {{"x", "[M, N]", TG_TYPE(TG_F32)},
                 {"row", "[N]", TG_FLOATS | TG_FP8S},
                 {"column", "[M]", TG_TYPE(TG_F32)}},
      .outputs = {{"exact", "[11, M, N]", TG_TYPE(TG_F32)}, {"close", "[7, M, N]", TG_TYPE(TG_F32)}},
      .attrs = {MAP_ATTR,
                {"scalar", TG_ATTR_FLOAT, {.f = 0.3}, .runtime = true},
                {"flip", TG_ATTR_BOOL},
                {"exp_limit", TG_ATTR_FLOAT, {.f = 8}, .max = INFINITY, .runtime = true}},
      .reference = reference, .independent = "M N", .error = error,
      .cases = TG_LINES("M=70 N=72 map=runs,warps,mma",
                        "M=33 N=35 map=runs,mma flip=1 scalar=-7 data=nan,inf",
                        "M=33 N=40 row.dtype=f16,bf16,e4m3,e5m2"));

TG_TILE_KERNEL(tile_floats);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_floats_kernel, p->in[0],
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_column(p->in[2]),
                                tg_arg_view(p->out[0]), tg_arg_view(p->out[1]), tg_arg_attr("scalar"),
                                tg_arg_attr("exp_limit"), tg_arg_const((int32_t)tg_attr_int(p, "flip"))));
}

TG_TILE_IMPL(tile_floats, .plan = plan);
