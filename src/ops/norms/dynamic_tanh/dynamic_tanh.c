#include "common/column_sums.h"
#include "common/costly_tiles.h"
#include "common/family.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t i = 0, count = tg_element_count(x), cols = tg_cols(x); i < count; i++)
        tg_set(p->out[0], i,
               tanh(tg_get(p->in[1], 0) * tg_get(x, i)) * tg_get(p->in[2], i % cols) +
                   (p->in[3] ? tg_get(p->in[3], i % cols) : 0));
}

enum { GRAD, X, ALPHA, WEIGHT };
enum { DX, DALPHA, DWEIGHT, DBIAS };

static void backward_reference(const tg_problem *p) {
    double alpha = tg_get(p->in[ALPHA], 0), dalpha = 0;
    for (int64_t col = 0, rows = tg_rows(p->in[X]); col < tg_cols(p->in[X]); col++) {
        double dweight = 0, dbias = 0;
        for (int64_t row = 0; row < rows; row++) {
            double grad = tg_get_at(p->in[GRAD], row, col), x = tg_get_at(p->in[X], row, col);
            double inner = grad * tg_get(p->in[WEIGHT], col) / pow(cosh(alpha * x), 2);
            dalpha += inner * x;
            dweight += grad * tanh(alpha * x);
            dbias += grad;
            tg_set_at(p->out[DX], row, col, inner * alpha);
        }
        if (p->out[DWEIGHT])
            tg_set(p->out[DWEIGHT], col, dweight);
        if (p->out[DBIAS])
            tg_set(p->out[DBIAS], col, dbias);
    }
    if (p->out[DALPHA])
        tg_set(p->out[DALPHA], 0, dalpha);
}

/* dalpha is one number, so it has no row to take its size from if its terms cancel. */
static tg_tolerance backward_error(const tg_problem *p, int output) {
    double count = (double)tg_element_count(p->in[X]);
    if (output == DALPHA)
        return (tg_tolerance){tg_sum_error(count),
                              0x1p-23 * sqrt(count) * tgi_largest(p->in[GRAD]) * tgi_largest(p->in[WEIGHT])};
    return (tg_tolerance){.relative = tg_sum_error(output == DX ? 1 : (double)tg_rows(p->in[X]))};
}

#define PARAMETERS                                                                                           \
    {"alpha", "[1]", TG_TYPE(TG_F32), "x"}, { "weight", "[N]", TG_TYPE(TG_F32), "x" }
#define CASES(keys) TG_LINES("batch=19 N=264" keys, "dtype=bf16 batch=2x3 N=1,1031 weight.dtype=f32")

TG_OP(dynamic_tanh, .doc = "y = tanh(alpha * x) * weight + bias, which stands in for a norm.",
      .inputs = {{"x", "[..., N]", TG_FLOATS},
                 PARAMETERS,
                 {"bias", "[N]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"}}, .reference = reference,
      .backward = "dynamic_tanh_backward", .splits = "...", .independent = "... N", .cases = CASES(" bias=1"),
      .large_cases = TGI_LARGE_ROW_CASES(""));

TG_OP(dynamic_tanh_backward, .doc = "The gradients of dynamic_tanh's inputs." TGI_BIAS_FOR_TYPE_DOC,
      .inputs = {{"grad", "[..., N]", TG_FLOATS},
                 {"x", "[..., N]", .like = "grad"},
                 PARAMETERS,
                 TGI_BIAS_FOR_TYPE("[N]", "weight")},
      .outputs = {{"dx", "[..., N]", .like = "grad", .in_place = "grad x"},
                  {"dalpha", "[1]", TG_TYPE(TG_F32), "alpha", .optional = true},
                  {"dweight", "[N]", TG_TYPE(TG_F32), "weight", .optional = true},
                  {"dbias", "[N]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .reference = backward_reference, .splits = "...", .error = backward_error,
      .cases = CASES(" dalpha=1 dweight=1 dbias=1"));

TG_TILE_KERNEL(dynamic_tanh);
TG_TILE_KERNEL(dynamic_tanh_backward);
TG_TILE_KERNEL(sum_rows);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_costly_tiles(planner, &dynamic_tanh_kernel, 4, 1,
                                 TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                         tg_arg_view(p->in[3]), tg_arg_view(p->out[0])));
}

enum { THREADS = 64, BLOCKS_PER_SM = 8, HOST_BLOCKS = 64 };

/* All threads stand side by side, so that each keeps its columns' shares to itself. */
static tg_launch backward_launch(const tg_planner *planner, int run) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(&dynamic_tanh_backward_kernel);
    return (tg_launch){.kernel = &dynamic_tanh_backward_kernel,
                       .tile = {run > 4 ? 2 : 4, THREADS * (run == 1 ? 4 : run)},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .run = run,
                       .blocks_per_sm = tg_planner_toolchain(planner) != TG_TOOLCHAIN_NVRTC ? 0
                                        : run == 1 ? BLOCKS_PER_SM / 2
                                                   : BLOCKS_PER_SM};
}

/* As many as make blocks that all run at once, and have rows to take. */
static int64_t count_parts(const tg_planner *planner, int64_t turns, int64_t across) {
    int sms = tg_planner_target(planner)->sm_count;
    int64_t parts = (sms ? sms * BLOCKS_PER_SM : HOST_BLOCKS) / (across ? across : 1);
    parts = parts < turns ? parts : turns;
    return parts > 1 ? parts : 1;
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    enum { SHARES = WEIGHT + 1 }; /* plus an output's number is the argument for its shares */
    tg_arg args[10] = {tg_arg_view(p->in[GRAD]), tg_arg_view(p->in[X]), tg_arg_view(p->in[ALPHA]),
                       tg_arg_view(p->in[WEIGHT]), tg_arg_view(p->out[DX])};
    tg_stack_rows(args);
    const tg_tensor *grad = &args[GRAD].tensor;
    tg_launch launch = backward_launch(planner, tg_row_run_length(args));
    int64_t slices = tg_slice_count(grad), across = tg_ceil_div(tg_cols(grad), launch.tile[1]);
    int64_t parts =
        count_parts(planner, slices * tg_ceil_div(grad->shape[grad->rank - 2], launch.tile[0]), across);
    tg_tensor shares[DBIAS + 1] = {0};
    for (int n = DALPHA; n <= DBIAS; n++) {
        bool is_needed = n == DALPHA || p->out[n];
        if (is_needed)
            shares[n] =
                tg_scratch(planner, TG_F32, 2, (int64_t[]){parts, n == DALPHA ? across : tg_cols(grad)});
        args[SHARES + n] = tg_arg_view(is_needed ? &shares[n] : NULL);
    }
    args[SHARES + DBIAS + 1] = tg_arg_int(slices);
    launch.blocks = parts * across;
    TG_TRY(tg_record(planner, &launch, args));
    for (int n = DWEIGHT; n <= DBIAS; n++)
        if (p->out[n])
            TG_TRY(tgi_plan_column_sums(planner, &shares[n], p->out[n]));
    if (!p->out[DALPHA])
        return TG_OK;
    tg_tensor all = tg_view(shares[DALPHA].data, TG_F32, grad->device, 2, (int64_t[]){1, launch.blocks});
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0,
                                TG_ARGS(tg_arg_view(&all), tg_arg_column(p->out[DALPHA])));
}

TG_TILE_IMPL(dynamic_tanh, .plan = plan);
TG_TILE_IMPL(dynamic_tanh_backward, .plan = plan_backward);
