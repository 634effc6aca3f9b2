/* A small launch finds `dsums`, the gradient of x weight, and each row's `factor`. Then dx is dsums times the
 * transposed weight plus factor * x, and dweight is the transposed x times dsums. */
#include "gradients/hyper_weights_backward/plan.h"
#include "common/column_sums.h"
#include "common/family.h"
#include "gradients/common/parts.h"
#include "products/matmul/product.h"

enum { ALIGNED_COLS = 8 };

TG_TILE_KERNEL(hyper_slopes);
TG_TILE_KERNEL(hyper_spread);
TG_TILE_KERNEL(mul);

static tg_status plan_slopes(tg_planner *planner, const tg_problem *p, const tg_tensor *dsums,
                             const tg_tensor *factor) {
    tg_launch launch =
        tg_tile_launch(planner, &hyper_slopes_kernel, TG_SIZES({{16, 32}}), TG_ARGS(tg_arg_view(p->in[Y])));
    launch.blocks = tg_ceil_div(tg_dim(p, "T"), launch.tile[0]);
    tg_tensor for_bias = tg_scratch(planner, TG_F32, 2, (int64_t[]){launch.blocks, tg_cols(p->in[Y])});
    TG_TRY(tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[Y]), tg_arg_view(p->in[GRAD]), tg_arg_view(p->in[BIAS]),
                             tg_arg_column(p->in[RMS]), tg_arg_view(dsums), tg_arg_column(factor),
                             tg_arg_view(&for_bias), tg_arg_attr("streams"),
                             tg_arg_float(1 / (double)tg_dim(p, "K")), tg_arg_attr("pre_scale"),
                             tg_arg_attr("post_scale"), tg_arg_attr("mix_scale"))));
    return p->out[DBIAS] ? tgi_plan_column_sums(planner, &for_bias, p->out[DBIAS]) : TG_OK;
}

static tg_status plan_in_one_pass(tg_planner *planner, const tg_problem *p, tg_launch launch,
                                  const tg_tensor *dsums, const tg_tensor *factor) {
    const tg_tensor *weight = p->in[WEIGHT], *dweight = p->out[DWEIGHT];
    int m = launch.tile[0], n = launch.tile[1], width = launch.tile[2];
    launch.blocks = tg_ceil_div(tg_dim(p, "K"), n);
    int64_t steps = tgi_cut_into_parts(planner, &launch, tg_ceil_div(tg_dim(p, "T"), m));
    tg_tensor parts = tg_scratch(
        planner, TG_F32, 3, (int64_t[]){dweight ? launch.slices : 0, weight->shape[0], weight->shape[1]});
    TG_TRY(tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(p->in[X], m, n), tg_arg_staged(dsums, m, width),
                             tg_arg_staged(weight, n, width), tg_arg_column(factor),
                             p->out[DX] ? tg_arg_result(p->out[DX]) : tg_arg_view(NULL),
                             tg_arg_view(dweight ? &parts : NULL), tg_arg_int(steps))));
    return dweight ? tgi_plan_sum_of_parts(planner, &parts, dweight) : TG_OK;
}

/* For a weight that is wider than a tile. */
static tg_status plan_as_products(tg_planner *planner, const tg_problem *p, const tg_tensor *dsums,
                                  const tg_tensor *factor) {
    const tg_tensor *x = p->in[X], *dx = p->out[DX];
    if (dx) {
        tg_tensor spread = tg_view(factor->data, factor->dtype, factor->device, 2, x->shape);
        spread.stride[0] = 1;
        spread.stride[1] = 0;
        TG_TRY(tg_plan_elementwise(planner, &mul_kernel,
                                   TG_ARGS(tg_arg_view(x), tg_arg_view(&spread), tg_arg_view(dx))));
        tg_tensor turned = tg_swap_axes(p->in[WEIGHT], 0, 1);
        tgi_product product = tgi_plain_product(p, dsums, &turned, dx);
        product.c0 = *dx;
        product.beta = 1;
        TG_TRY(tgi_plan_product(planner, &product));
    }
    if (!p->out[DWEIGHT])
        return TG_OK;
    tg_tensor turned = tg_swap_axes(x, 0, 1);
    tgi_product product = tgi_plain_product(p, &turned, dsums, p->out[DWEIGHT]);
    return tgi_plan_product(planner, &product);
}

tg_status tgi_plan_hyper_weights_backward(tg_planner *planner, const tg_problem *p) {
    tg_dtype dtype = p->in[X]->dtype;
    int64_t rows = tg_dim(p, "T"), cols = tg_cols(p->in[Y]);
    tg_tensor padded =
        tg_scratch(planner, dtype, 2, (int64_t[]){rows, tg_ceil_div(cols, ALIGNED_COLS) * ALIGNED_COLS});
    tg_tensor factor = tg_scratch(planner, TG_F32, 1, &rows), dsums = tg_narrow(&padded, 1, 0, cols);
    TG_TRY(plan_slopes(planner, p, &padded, &factor));
    if (!p->out[DX] && !p->out[DWEIGHT])
        return TG_OK;
    bool is_fetched = tg_planner_target(planner)->arch == 90 &&
                      tgi_have_aligned_rows(TG_ARGS(tg_arg_view(p->in[X]), tg_arg_view(p->out[DX])));
    tg_launch launch = tg_mma_launch(planner, &hyper_spread_kernel,
                                     dtype == TG_F32 ? TG_SIZES({{64, 64, 32}})
                                     : !is_fetched   ? TG_SIZES({{64, 64, 64}})
                                     : cols <= 32    ? TG_SIZES({{128, 256, 32}})
                                                     : TG_SIZES({{128, 128, 64}}));
    return cols <= launch.tile[2] ? plan_in_one_pass(planner, p, launch, &padded, &factor)
                                  : plan_as_products(planner, p, &dsums, &factor);
}
