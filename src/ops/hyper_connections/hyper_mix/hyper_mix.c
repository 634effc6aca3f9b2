#include "common/family.h"
#include "hyper_connections/hyper_mix/mixing.h"

enum { X, MIX, BRANCH, POST };
enum { THREADS = 128, BLOCKS_PER_SM = 3 };

tg_status tgi_check_mixing(const tg_problem *p, const tg_tensor *branch, const tg_tensor *post) {
    long long streams = tg_dim(p, "N");
    if (streams > TGI_MOST_STREAMS)
        return tg_fail(TG_ERR_SHAPE, "x has N = %lld streams; expected at most %d", streams,
                       TGI_MOST_STREAMS);
    if (!branch != !post)
        return tg_fail(TG_ERR_ARGUMENT, "the inputs branch and post go together, and only one is given");
    return TG_OK;
}

static tg_status check(const tg_problem *p) { return tgi_check_mixing(p, p->in[BRANCH], p->in[POST]); }

static void reference(const tg_problem *p) {
    const tg_tensor *y = p->out[0];
    int64_t streams = tg_dim(p, "N"), made = tg_dim(p, "M");
    for (int64_t row = 0, rows = tg_rows(y); row < rows; row++) {
        for (int64_t col = 0, token = row / made; col < tg_cols(y); col++) {
            double sum = p->in[BRANCH] ? tg_get(p->in[POST], row) * tg_get_at(p->in[BRANCH], token, col) : 0;
            for (int64_t n = 0; n < streams; n++)
                sum += tg_get_at(p->in[MIX], row, n) * tg_get_at(p->in[X], token * streams + n, col);
            tg_set_at(y, row, col, sum);
        }
    }
}

/* Where the streams are alike, a whole row can cancel. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){tg_sum_error((double)tg_dim(p, "N")),
                          0x1p-23 * tgi_largest(p->in[X]) * tgi_largest(p->in[MIX])};
}

TG_OP(hyper_mix,
      .doc = "Mixes each token's N residual streams into M: y[m] = the sum over n of mix[m, n] * x[n], plus "
             "post[m] * branch. With M = 1 and no branch it makes a layer's input, and with M = N it adds "
             "the layer's output. N is at most 32.",
      .inputs = {{"x", "[..., N, C]", TG_FLOATS},
                 {"mix", "[..., M, N]", TG_TYPE(TG_F32), "x"},
                 {"branch", "[..., C]", .like = "x", .optional = true},
                 {"post", "[..., M]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[..., M, C]", .like = "x"}}, .check = check, .reference = reference,
      .backward = "hyper_mix_backward", .splits = "... M C", .independent = "... M C", .error = error,
      .cases = TG_LINES("batch=5 N=4 C=72 M=4 branch=1 post=1",
                        "dtype=bf16 batch=2x3 N=3 C=1031 M=1,5 mix.dtype=f32",
                        "dtype=bf16 batch=2 N=6 C=2040 M=4 branch=1 post=1"),
      .large_cases = TG_LINES("dtype=bf16 batch=131073 N=4 C=4096 M=4 branch=1 post=1"));

TG_TILE_KERNEL(hyper_mix);

/* All threads stand side by side, so that each element of x is loaded once. A thread has to fetch every
 * weight, so it takes two runs where it can. */
tg_status tgi_plan_mixing(tg_planner *planner, const tg_tensor *x, const tg_tensor *mix,
                          const tg_tensor *branch, const tg_tensor *post, const tg_tensor *y) {
    tg_tensor from = *x, to = *y;
    int64_t made = y->shape[y->rank - 2];
    int run = tg_run_length((tg_tensor *[]){&from, &to}, 2);
    int cols = THREADS * tg_max(run, 4);
    if (run > 1 && tg_ceil_div(tg_cols(y), cols) % 2 == 0)
        cols *= 2;
    bool own_threads = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC;
    tg_launch launch = {&hyper_mix_kernel,  {made > 1 ? 4 : 1, cols},
                        .map = TG_MAP_ROWS, .threads = THREADS,
                        .run = run,         .blocks_per_sm = own_threads && run > 1 ? BLOCKS_PER_SM : 0};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(&hyper_mix_kernel);
    launch.slices = tg_slice_count(y);
    launch.blocks =
        launch.slices ? tg_ceil_div(made, launch.tile[0]) * tg_ceil_div(tg_cols(y), launch.tile[1]) : 0;
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(y), tg_arg_view(x), tg_arg_view(mix), tgi_arg_row(branch),
                             tg_arg_column(post), tg_arg_const((int32_t)tg_cols(mix))));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_mixing(planner, p->in[X], p->in[MIX], p->in[BRANCH], p->in[POST], p->out[0]);
}

TG_TILE_IMPL(hyper_mix, .plan = plan);
