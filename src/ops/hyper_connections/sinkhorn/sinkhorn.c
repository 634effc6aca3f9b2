#include "common/family.h"
#include "hyper_connections/sinkhorn/rounds.h"

#include <tilegym/tiling.h>

enum { WARP = 32 };

tg_status tgi_check_sinkhorn(const tg_problem *p) {
    long long side = tg_dim(p, "N");
    if (side > TGI_WIDEST_SINKHORN)
        return tg_fail(TG_ERR_SHAPE, "the matrices have N = %lld rows; expected at most %d", side,
                       TGI_WIDEST_SINKHORN);
    return TG_OK;
}

void tgi_normalize_logs(double *logs, int64_t count, int64_t step) {
    double top = -INFINITY, total = 0;
    for (int64_t n = 0; n < count; n++)
        top = fmax(top, logs[n * step]);
    for (int64_t n = 0; n < count; n++)
        total += exp(logs[n * step] - top);
    for (int64_t n = 0; n < count; n++)
        logs[n * step] = logs[n * step] - top - log(total);
}

static void reference(const tg_problem *p) {
    int64_t side = tg_dim(p, "N"), size = side * side;
    for (int64_t first = 0; first < tg_element_count(p->in[0]); first += size) {
        double logs[TGI_WIDEST_SINKHORN * TGI_WIDEST_SINKHORN];
        for (int64_t i = 0; i < size; i++)
            logs[i] = tg_get(p->in[0], first + i);
        for (int64_t round = 0; round < tg_attr_int(p, "iterations"); round++) {
            for (int64_t row = 0; row < side; row++)
                tgi_normalize_logs(logs + row * side, side, 1);
            for (int64_t col = 0; col < side; col++)
                tgi_normalize_logs(logs + col, side, side);
        }
        for (int64_t i = 0; i < size; i++)
            tg_set(p->out[0], first + i, exp(logs[i]));
    }
}

/* Each round adds its roundings, and the first has those of the logarithms. */
double tgi_sinkhorn_error(const tg_problem *p, const tg_tensor *x) {
    double terms = (double)tg_dim(p, "N") * (double)tg_attr_int(p, "iterations");
    return tg_sum_error(terms) + 0x1p-22 * tgi_largest(x);
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = tgi_sinkhorn_error(p, p->in[0])};
}

TG_OP(sinkhorn,
      .doc =
          "Starts from exp(x), and in each round divides every row by its sum, and then every column. So y's "
          "columns add up to 1, and its rows nearly do. N is at most 32.",
      .inputs = {{"x", "[..., N, N]", TG_FLOATS}},
      .outputs = {{"y", "[..., N, N]", .like = "x", .in_place = "x"}}, .attrs = {TGI_ITERATIONS_ATTR},
      .check = tgi_check_sinkhorn, .reference = reference, .backward = "sinkhorn_backward", .splits = "...",
      .independent = "...", .error = error,
      .cases = TG_LINES("batch=9 N=4", "dtype=f32 batch=2x3 N=1,8,11 iterations=3"));

TG_TILE_KERNEL(sinkhorn);

tg_status tgi_plan_matrices(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    const tg_tensor *first = &args->tensor;
    int side = (int)tg_power_of_two_above(tg_cols(first), 8);
    tg_launch launch = {kernel, {side}, .map = TG_MAP_ROWS, .threads = WARP, .threads_per_row = 8, .run = 1};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(kernel);
    launch.blocks = tg_element_count(first) > 0;
    launch.slices = tg_slice_count(first);
    return tg_record(planner, &launch, args);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_matrices(
        planner, &sinkhorn_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_attr("iterations")));
}

TG_TILE_IMPL(sinkhorn, .plan = plan);
