#include "common/family.h"
#include "hyper_connections/hyper_weights/columns.h"

#include <float.h>
#include <tilegym/tiling.h>

enum { PART_LENGTH = 4096 };

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t depth = tg_cols(x);
    for (int64_t row = 0; row < tg_dim(p, "T"); row++) {
        double squares = 0;
        for (int64_t k = 0; k < depth; k++)
            squares += pow(tg_get_at(x, row, k), 2);
        double rms = squares <= FLT_MAX ? sqrt(squares / (double)depth + tg_attr_float(p, "eps")) : NAN;
        if (p->out[1])
            tg_set(p->out[1], row, rms);
        for (int64_t col = 0; col < tg_cols(y); col++) {
            double sum = 0, height = tgi_gate_height(p, col);
            for (int64_t k = 0; k < depth; k++)
                sum += tg_get_at(x, row, k) * tg_get_at(p->in[1], k, col);
            double linear = sum / rms * tgi_column_scale(p, col) + tg_get(p->in[2], col);
            tg_set_at(y, row, col, height == 0 ? linear : height / (1 + exp(-linear)));
        }
    }
}

/* Gives sums of about 1, which leave the sigmoids something to do. */
static void fill_weight(const tg_problem *p, const tg_tensor *weight, uint64_t seed) {
    (void)seed;
    double factor = 1 / sqrt((double)tg_dim(p, "K"));
    for (int64_t i = 0, count = tg_element_count(weight); i < count; i++)
        tg_set(weight, i, tg_get(weight, i) * factor);
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = tg_mma_error((double)tg_dim(p, "K"))};
}

TG_OP(hyper_weights,
      .doc =
          "The weights of a hyper-connection, from each token's n streams side by side in x. With u = x "
          "weight / rms * scale + bias, where rms = sqrt(mean(x^2) + eps), a row of y has n of sigmoid(u), "
          "which mix the layer's input; n of 2 sigmoid(u), which spread its output; and n * n of u, for "
          "sinkhorn. A row whose squares add up to more than f32 holds gives NaN.",
      .inputs = {{"x", "[T, K]", TG_FLOATS},
                 {"weight", "[K, streams*(streams+2)]", .like = "x", .fill = fill_weight},
                 {"bias", "[streams*(streams+2)]", TG_TYPE(TG_F32), "x"}},
      .outputs = {{"y", "[T, streams*(streams+2)]", TG_TYPE(TG_F32)},
                  {"rms", "[T]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_COLUMN_ATTRS, TGI_EPS_ATTR(1e-6, "the mean square")}, .reference = reference,
      .backward = "hyper_weights_backward", .splits = "T", .independent = "T", .error = error,
      .cases = TG_LINES("T=19 K=72 streams=4 rms=1 pre_scale=0.5 post_scale=-1 mix_scale=2 eps=0.01",
                        "dtype=bf16 T=3 K=4099 streams=8 bias.dtype=f32"),
      .large_cases = TG_LINES("dtype=bf16 T=131073 K=16384 streams=4"));

TG_TILE_KERNEL(hyper_products);
TG_TILE_KERNEL(hyper_gates);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t rows = y->shape[0], cols = y->shape[1], parts = tg_ceil_div(tg_cols(x), PART_LENGTH);
    tg_tensor products = tg_scratch(planner, TG_F32, 3, (int64_t[]){parts, rows, cols});
    tg_tensor squares = tg_scratch(planner, TG_F32, 3, (int64_t[]){parts, rows, 1});
    tg_launch launch = tg_mma_launch(planner, &hyper_products_kernel,
                                     x->dtype == TG_F32 ? TG_SIZES({{64, 64, 16}})
                                                        : TG_SIZES({{128, cols <= 32 ? 32 : 64, 64}}));
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    launch.slices = parts;
    launch.blocks = parts ? tg_ceil_div(rows, m) * tg_ceil_div(cols, n) : 0;
    TG_TRY(tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(x, m, k), tg_arg_staged(p->in[1], k, n), tg_arg_view(&products),
                             tg_arg_view(&squares), tg_arg_int(PART_LENGTH))));
    const tg_arg *args =
        TG_ARGS(tg_arg_view(y), tg_arg_view(&products), tg_arg_view(&squares), tg_arg_view(p->in[2]),
                tg_arg_column(p->out[1]), tg_arg_int(parts), tg_arg_attr("streams"),
                tg_arg_float(1 / (double)tg_cols(x)), tg_arg_attr("eps"), tg_arg_attr("pre_scale"),
                tg_arg_attr("post_scale"), tg_arg_attr("mix_scale"));
    launch =
        tg_tile_launch(planner, &hyper_gates_kernel, TG_SIZES({{16, 32}}), (tg_arg[]){args[0], args[1], {0}});
    launch.blocks = tg_ceil_div(rows, launch.tile[0]) * tg_ceil_div(cols, launch.tile[1]);
    return tg_record(planner, &launch, args);
}

TG_TILE_IMPL(hyper_weights, .plan = plan);
